import { parse as parseYaml } from "yaml";
import { messageOf, Refusal } from "../../base/errors.ts";
import { type JsonObject, listOf, objectIn, textOf } from "../../base/json-values.ts";
import { formatBytes, LIMITS } from "../../base/limits.ts";
import { lineAt, pastingHint, withLineFeeds } from "../../base/text.ts";
import { inert } from "../problems.ts";
import { skillSchema } from "../schemas.ts";
import type { SkillCredential } from "../skill.ts";
import type { SchemaReader } from "./json-schema.ts";

export function readDocument(text: string): JsonObject {
  if (Buffer.byteLength(text) > LIMITS.openApiBytes) {
    throw new Refusal(
      "too_large",
      `The OpenAPI document is over the limit of ${formatBytes(LIMITS.openApiBytes)}. Import a part of it.`,
    );
  }
  const plain = withLineFeeds(text.replace(/^\uFEFF/, ""));
  const document = objectIn(parseText(plain));
  // YAML takes a line that is indented with no-break spaces for a key at the top.
  if (Object.keys(document).some((key) => key.startsWith("\u00a0"))) {
    const line = lineAt(plain, plain.search(/^\u00a0/m));
    throw new Refusal(
      "invalid_input",
      `Line ${line} of the OpenAPI document is indented with no-break spaces. Replace each with a plain one.`,
    );
  }
  if (/^3\.[01](\.|$)/.test(versionOf(document.openapi)) || versionOf(document.swagger) === "2.0")
    return document;
  throw new Refusal(
    "invalid_input",
    "This is not a Swagger 2.0, OpenAPI 3.0 or OpenAPI 3.1 document. Check its swagger or openapi field.",
  );
}

/** YAML reads a version without quotes as a number. */
export const versionOf = (value: unknown): string =>
  typeof value === "number" ? value.toFixed(1) : textOf(value);

function parseText(text: string): unknown {
  try {
    if (/^\s*\{\s*"/.test(text)) return JSON.parse(text);
    // The check for repeated keys is quadratic. An alias shares its value, so many are harmless.
    return parseYaml(text, { uniqueKeys: false, merge: true, maxAliasCount: 10_000, logLevel: "error" });
  } catch (error) {
    const cause = inert(messageOf(error).split("\n", 1)[0] ?? "", 200);
    throw new Refusal(
      "invalid_input",
      `The OpenAPI document is not valid JSON or YAML (${cause}). ${pastingHint(text) ?? "Correct it."}`,
    );
  }
}

/** The host and base path of the first server, with its variables at their defaults. */
export function firstServer(servers: unknown): { host: string | undefined; basePath: string } {
  const server = objectIn(listOf(servers)[0]);
  const variables = objectIn(server.variables);
  const address = textOf(server.url).replace(/\{([^{}]*)\}/g, (whole, name: string) => {
    const value = objectIn(variables[name]).default;
    return typeof value === "string" || typeof value === "number" ? String(value) : whole;
  });
  // Not `URL`: a variable with no default must stay a {parameter}, and the address may be relative.
  const [, host, path = ""] = /^(?:(?:[^/]*:)?\/\/([^/]*))?([^?#]*)/.exec(address) ?? [];
  return { host, basePath: path };
}

/** Where the first security scheme that a skill can express puts its secret. */
export function credentialOf(document: JsonObject, reader: SchemaReader): SkillCredential | undefined {
  for (const scheme of Object.values(objectIn(objectIn(document.components).securitySchemes))) {
    const credential = skillSchema.shape.credential.safeParse(placeOf(reader.resolve(scheme))).data;
    if (credential !== undefined) return credential;
  }
  return undefined;
}

function placeOf(scheme: JsonObject): JsonObject | undefined {
  if (scheme.type === "apiKey") return scheme.in === "header" ? { header: scheme.name } : undefined;
  if (scheme.type === "http")
    return { prefix: /^basic$/i.test(textOf(scheme.scheme)) ? "Basic " : "Bearer " };
  if (scheme.type !== "oauth2" && scheme.type !== "openIdConnect") return undefined;
  const tokenUrl = textOf(objectIn(objectIn(scheme.flows).clientCredentials).tokenUrl);
  return { prefix: "Bearer ", ...(tokenUrl.startsWith("https://") ? { token_url: tokenUrl } : {}) };
}
