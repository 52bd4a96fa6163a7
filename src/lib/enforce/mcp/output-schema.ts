// A client rejects structured content that does not fit its tool's output schema, and the marker is no number,
// UUID or member of an enum. Where it does not fit, a stand-in that tells nothing takes its place.
import { Ajv, type ErrorObject } from "ajv";
import formats from "ajv-formats";
import { isObject, type JsonObject } from "../../base/json-values.ts";
import { REDACTED } from "../../redact/text.ts";
import { writeJson } from "./json.ts";

interface HiddenValue {
  pointer: string;
  parent: JsonObject;
  key: string;
  original: unknown;
  /** Those that have not been tried. */
  standIns?: unknown[];
}

export interface Fitted {
  /** Undefined if no stand-in fits. */
  value: unknown;
  /** JSON pointers to the stand-ins. */
  standIns: string[];
}

function hiddenValues(original: unknown, redacted: unknown, at = ""): HiddenValue[] {
  if (!isObject(redacted) && !Array.isArray(redacted)) return [];
  return Object.entries(redacted).flatMap(([key, value]) => {
    const pointer = `${at}/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`;
    const before = (original as JsonObject | undefined)?.[key];
    if (typeof value !== "string") return hiddenValues(before, value, pointer);
    return value === before ? [] : [{ pointer, parent: redacted as JsonObject, key, original: before }];
  });
}

/** Keeps only the separators, and the words that the pattern itself spells out. */
function masked(text: string, pattern: string, filler: string): string {
  const literals = pattern.replace(/\[.*?\]|\{.*?\}|\\./g, " ").match(/[A-Za-z0-9]+/g) ?? [];
  return text.replace(/[^_.:/@ -]+/g, (word) => {
    const starts = literals.filter((literal) => word.startsWith(literal));
    return starts
      .reduce((longest, one) => (one.length > longest.length ? one : longest), "")
      .padEnd(word.length, filler);
  });
}

/** In the order in which they are tried. The last leaves the member out. */
function standInsFor({ original, parent, key }: HiddenValue, errors: ErrorObject[]): unknown[] {
  const schemas = errors.map(({ parentSchema }) => parentSchema ?? {});
  const listed = schemas.flatMap((schema) => schema.enum ?? ("const" in schema ? [schema.const] : []));
  // The agent has the schema, so what it lists is no secret.
  if (listed.length > 0) return [listed.includes(original) ? original : listed[0], undefined];
  if (typeof original !== "string") {
    const bounds = schemas.flatMap((schema) => [schema.minimum, schema.exclusiveMinimum + 1, schema.maximum]);
    return [0, ...bounds.filter(Number.isFinite), undefined];
  }
  const pattern = schemas.map((schema) => schema.pattern ?? "").join(" ");
  return [
    ...[encodeURIComponent(REDACTED), "redacted"].map((word) =>
      String(parent[key]).replaceAll(REDACTED, word),
    ),
    ...["0", "x", "X", "a", "A"].map((filler) => masked(original, pattern, filler)),
    undefined,
  ];
}

function errorFinder(schema: JsonObject): (value: unknown) => ErrorObject[] {
  const ajv = new Ajv({
    strict: false,
    validateSchema: false,
    allErrors: true,
    verbose: true,
    logger: false,
  });
  const validate = formats.default(ajv).compile(schema);
  // Read as the client will read it.
  return (value) => (validate(JSON.parse(writeJson(value))) ? [] : (validate.errors ?? []));
}

/** Changes `redacted`, a copy of `original` with its secrets hidden, so that it fits the schema again. */
export function fitToSchema(schema: JsonObject, original: unknown, redacted: unknown): Fitted {
  let errorsIn: ReturnType<typeof errorFinder>;
  try {
    errorsIn = errorFinder(schema);
  } catch {
    // No client can check against this schema either.
    return { value: redacted, standIns: [] };
  }
  const hidden = hiddenValues(original, redacted);
  for (let errors = errorsIn(redacted); errors.length > 0; errors = errorsIn(redacted)) {
    const errorsAt = Map.groupBy(errors, ({ instancePath }) => instancePath);
    const misfits = hidden.filter(({ pointer, standIns }) => errorsAt.has(pointer) && standIns?.length !== 0);
    if (misfits.length === 0) {
      // If the server's own result did not fit, that is the server's to answer for.
      if (errorsIn(original).length > 0) break;
      return { value: undefined, standIns: [] };
    }
    for (const misfit of misfits) {
      misfit.standIns ??= standInsFor(misfit, errorsAt.get(misfit.pointer) ?? []);
      misfit.parent[misfit.key] = misfit.standIns.shift();
    }
  }
  const replaced = hidden.filter(
    ({ standIns, parent, key, original }) => standIns && parent[key] !== original,
  );
  return { value: redacted, standIns: replaced.map(({ pointer }) => pointer) };
}
