// Calls that an OpenAPI document allows. This reads the document without the importer's help.
import * as fc from "fast-check";

const WRITES = ["post", "put", "patch", "delete"];
const MAX_DEPTH = 5;

/** Each is used for every path parameter that is free text. */
const PATH_VALUES = ["plain", "v1.2.json", "team/a.b", "é 100% a+b@c:d", ".github"];

const sampleOf = (pattern) => fc.sample(fc.stringMatching(new RegExp(pattern)), { seed: 1, numRuns: 1 })[0];

/** For each write, one call for each path value and body type, with every field that the document names. */
export function* writesOf(document) {
  const resolve = (value) =>
    value?.$ref
      ? resolve(
          value.$ref
            .split("/")
            .slice(1)
            .reduce((holder, key) => holder[key], document),
        )
      : value;

  let count = 0;
  function sample(given, depth = 0) {
    const schema = resolve(given) ?? {};
    if (schema.enum) return schema.enum[0];
    if (depth > MAX_DEPTH) return null;
    const parts = schema.allOf ?? (schema.oneOf ?? schema.anyOf)?.slice(0, 1) ?? [];
    const values = parts.map((part) => sample(part, depth + 1));
    const type = [schema.type].flat()[0];
    if (type === "array") return [sample(schema.items, depth + 1), sample(schema.items, depth + 1)];
    if (type === "integer" || type === "number") return ++count;
    if (type === "boolean") return true;
    if (type !== "object" && !schema.properties && !schema.allOf) return values[0] ?? `a&b=${++count}; é`;
    const members = Object.entries(schema.properties ?? {}).map(([name, inner]) => [
      name,
      sample(inner, depth + 1),
    ]);
    return Object.assign(Object.fromEntries(members), ...values.filter((value) => typeof value === "object"));
  }

  const encode = (entries) =>
    new URLSearchParams(
      entries.flatMap(([name, value]) =>
        [value].flat().map((item) => [name, typeof item === "object" ? JSON.stringify(item) : item]),
      ),
    ).toString();

  function pathValue(parameter, text) {
    const schema = resolve(parameter.schema);
    if (schema.type !== "string" || schema.enum) return encodeURIComponent(sample(schema));
    // A value that breaks the document's pattern is not a call that it allows.
    if (schema.pattern) return encodeURIComponent(sampleOf(schema.pattern));
    const encoded = encodeURIComponent(text);
    return parameter["x-multi-segment"] ? encoded.replaceAll("%2F", "/") : encoded;
  }

  const basePath = new URL(document.servers[0].url, "https://example.com").pathname.replace(/\/$/, "");
  for (const [template, item] of Object.entries(document.paths)) {
    for (const method of WRITES.filter((one) => item[one])) {
      const { operationId, parameters: own = [], requestBody } = item[method];
      const parameters = [...(item.parameters ?? []), ...own].map(resolve);
      const content = resolve(requestBody)?.content ?? {};
      const types = Object.keys(content).filter((type) => /json|urlencoded/.test(type));
      for (const text of template.includes("{") ? PATH_VALUES : ["plain"]) {
        const path = template.replace(/\{(.*?)\}/g, (_, name) =>
          pathValue(
            parameters.find((one) => one.in === "path" && one.name === name),
            text,
          ),
        );
        const query = encode(
          parameters.filter((one) => one.in === "query").map(({ name, schema }) => [name, sample(schema)]),
        );
        const call = {
          operationId,
          method: method.toUpperCase(),
          path: basePath + path + (query && `?${query}`),
        };
        if (types.length === 0) yield call;
        for (const type of types) {
          const value = sample(content[type].schema);
          const body = type.includes("json") ? JSON.stringify(value) : encode(Object.entries(value));
          yield {
            ...call,
            headers: { "content-type": type, "content-length": Buffer.byteLength(body) },
            body,
          };
        }
      }
    }
  }
}
