import { isMap } from "yaml";
import * as z from "zod";
import { messageOf, Refusal } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { revision } from "../protocol/api/credentials.ts";
import { name, validate } from "../protocol/model/fields.ts";
import { AS_WRITTEN, parseYamlFile } from "./yaml-file.ts";

const entrySchema = z.strictObject({
  name: name.optional(),
  hosts: z.union([z.array(z.string()), z.string().transform((one) => [one])], "must be a list of hosts"),
  header: z.string().optional(),
  prefix: z.string().optional(),
  basic: z.string().optional(),
  kind: z.string().optional(),
  token_url: z.string().optional(),
  revision: revision.optional(),
});

/** How one variable of a `.env` file is to be sealed. */
export type VariableBinding = Omit<z.output<typeof entrySchema>, "name"> & { variable: string; name: string };

/** Runs a step for one variable, so that its refusal says which. */
export async function forVariable<T>(variable: string, step: () => T | Promise<T>): Promise<T> {
  try {
    return await step();
  } catch (error) {
    throw error instanceof Refusal ? new Refusal(error.code, `${variable}: ${error.message}`) : error;
  }
}

/** No message quotes the text, in case the file of secrets was given in this one's place. */
export function parseBindingsFile(text: string, source: string): VariableBinding[] {
  const { document, refuse } = parseYamlFile(text, source, AS_WRITTEN);
  const { contents } = document;
  if (!isMap(contents) || contents.items.length === 0)
    throw new Refusal("invalid_input", `${source} must be YAML with lines of VARIABLE: {name, hosts}.`);
  if (contents.items.length > LIMITS.credentialsPerImport)
    throw new Refusal(
      "too_large",
      `${source} is over the limit of ${LIMITS.credentialsPerImport} credentials.`,
    );

  const [variables, names] = [new Set<string>(), new Set<string>()];
  return contents.items.map(({ key, value }) => {
    const variable = String(key);
    try {
      const fields = isMap(value) ? value.items.map((pair) => String(pair.key)) : [];
      if (variables.has(variable) || new Set(fields).size < fields.length)
        throw new Error("a key is repeated. Keep one.");
      const entry = validate(entrySchema, value?.toJS(document));
      const named = entry.name ?? validate(name, variable.replaceAll("_", "-"));
      if (names.has(named))
        throw new Error(`another variable is named ${named} too. Give each its own name.`);
      variables.add(variable);
      names.add(named);
      return { ...entry, variable, name: named };
    } catch (error) {
      throw refuse(key, messageOf(error));
    }
  });
}
