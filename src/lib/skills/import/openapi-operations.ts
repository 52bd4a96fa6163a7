import { Refusal } from "../../base/errors.ts";
import { isObject, type JsonObject, listOf, objectIn, textOf } from "../../base/json-values.ts";
import { isSafeMethod } from "../pattern.ts";
import { refuseTooMany } from "./draft.ts";
import { type Field, looseName, SchemaReader } from "./json-schema.ts";
import { readDocument } from "./openapi-document.ts";
import { patternPath } from "./openapi-path.ts";
import type { OperationDraft } from "./page.ts";
import { writeProse } from "./prose.ts";

const METHODS = ["get", "head", "post", "put", "patch", "delete", "options", "trace"];
const MAX_PARAMETERS = 200;

interface Endpoint {
  method: string;
  path: string;
  item: JsonObject;
  operation: JsonObject;
}

/** The operations of a document that is called where it is served, and so needs no host. */
export function operationsOf(text: string): (Endpoint & { draft: OperationDraft })[] {
  const document = readDocument(text);
  const reader = new SchemaReader(document);
  return endpointsOf(document, reader, undefined).map((endpoint) => ({
    ...endpoint,
    draft: draftOperation(endpoint, "", reader),
  }));
}

export function endpointsOf(
  document: JsonObject,
  reader: SchemaReader,
  tags: string[] | undefined,
): Endpoint[] {
  const endpoints: Endpoint[] = [];
  for (const [path, value] of Object.entries(objectIn(document.paths))) {
    const item = path.startsWith("/") ? reader.resolve(value) : {};
    for (const method of METHODS) {
      const operation = item[method];
      if (!isObject(operation)) continue;
      if (tags && !tags.some((tag) => listOf(operation.tags).includes(tag))) continue;
      endpoints.push({ method: method.toUpperCase(), path, item, operation });
    }
  }
  refuseTooMany(endpoints.length, "Import only the tags that agents need, with --tag.");
  if (endpoints.length > 0) return endpoints;
  throw new Refusal(
    "invalid_input",
    "The document has no operations to import. Check its paths, and any tags given.",
  );
}

export function draftOperation(endpoint: Endpoint, basePath: string, reader: SchemaReader): OperationDraft {
  const { method, path, operation } = endpoint;
  const parameters = parametersOf(endpoint, reader);
  const fieldsIn = (place: string) =>
    parameters.filter((one) => one.in === place).map((one) => describeParameter(one, reader));
  const content = objectIn(reader.resolve(operation.requestBody).content);
  const types = Object.keys(content);
  const type =
    types.find((one) => one.includes("json")) ?? types.find((one) => one.includes("form")) ?? types[0];
  const bodyOf = (one: string | undefined) =>
    one === undefined ? [] : reader.fieldsOf(objectIn(content[one]).schema);
  const [query, body] = [fieldsIn("query"), bodyOf(type)];
  const form = bodyOf(types.find((one) => one.includes("form-urlencoded")));

  const taken = new Set([...query, ...body, ...form].map(({ name }) => looseName(name)));
  const route = patternPath(basePath + path, {
    multiSegment: parameters.filter(isMultiSegment).map(({ name }) => textOf(name)),
    isTaken: (name) => taken.has(looseName(name)),
  });
  const pattern = `${method} ${route.path}`;
  const inPath = fieldsIn("path").flatMap((field) => {
    const name = route.names.get(field.name.replace(/[+*]/g, ""));
    return name === undefined ? [] : { ...field, name };
  });
  const summary = [operation.deprecated === true && "Deprecated.", operation.summary, operation.description];
  return {
    name:
      textOf(operation.operationId) ||
      `${method.toLowerCase()}_${path.match(/[A-Za-z0-9]+/g)?.join("_") ?? "root"}`,
    pattern,
    isRead: isSafeMethod(method),
    fields: [...inPath, ...query, ...body],
    lists: [...query, ...form].filter(({ type }) => type.startsWith("list of")).map(({ name }) => name),
    prose: writeProse(pattern, [...new Set(summary.map(textOf))].join(" "), [
      ["Path", inPath],
      ["Query", query],
      ["Headers", fieldsIn("header")],
      [`Body (${type})`, body],
    ]),
  };
}

/** OpenAPI 3.1 cannot say that a path parameter holds slashes, so GitHub and Azure each have an extension. */
const isMultiSegment = (parameter: JsonObject): boolean =>
  parameter.in === "path" &&
  ["x-multi-segment", "x-ms-skip-url-encoding", "allowReserved"].some((key) => parameter[key] === true);

/** An operation's own parameters replace those of its path. */
function parametersOf({ item, operation }: Endpoint, reader: SchemaReader): JsonObject[] {
  const all = [item, operation]
    .flatMap((level) => listOf(level.parameters).slice(0, MAX_PARAMETERS))
    .map((parameter) => reader.resolve(parameter));
  return [...new Map(all.map((one) => [`${textOf(one.in)} ${textOf(one.name)}`, one])).values()];
}

function describeParameter(parameter: JsonObject, reader: SchemaReader): Field {
  const field = reader.describe(textOf(parameter.name), parameter.schema, parameter.required === true);
  return { ...field, description: textOf(parameter.description) || field.description };
}
