import { Refusal } from "../../base/errors.ts";
import { isObject, type JsonObject, listOf, objectIn, textOf } from "../../base/json-values.ts";
import { canonicalHost } from "../../protocol/model/hosts.ts";
import { isSafeMethod, parsePattern } from "../pattern.ts";
import { quote } from "../problems.ts";
import type { SkillFiles } from "../skill.ts";
import { assembleDraft, type Draft, refuseTooMany } from "./draft.ts";
import { type Field, SchemaReader } from "./json-schema.ts";
import { credentialOf, firstServer, readDocument } from "./openapi-document.ts";
import { patternPath } from "./openapi-path.ts";
import type { OperationDraft } from "./page.ts";
import { oneLine, writeProse } from "./prose.ts";

const METHODS = ["get", "head", "post", "put", "patch", "delete", "options", "trace"];
const MAX_PARAMETERS = 200;

export interface OpenApiOptions {
  name: string;
  /** The files of an earlier import. What a person wrote in them is kept. */
  existing?: SkillFiles;
  /** In place of the host that the document names. */
  host?: string;
  /** Only the operations that have one of these tags. */
  tags?: string[];
}

interface Endpoint {
  method: string;
  path: string;
  item: JsonObject;
  operation: JsonObject;
}

/** Drafts a skill from an OpenAPI 3.0 or 3.1 document, with a gate on every write. */
export function draftFromOpenApi(text: string, options: OpenApiOptions): Draft {
  const document = readDocument(text);
  const reader = new SchemaReader(document);
  const warnings: string[] = [];
  const hosts = new Set<string>();
  const operations: OperationDraft[] = [];
  for (const endpoint of endpointsOf(document, reader, options.tags)) {
    const servers = [endpoint.operation, endpoint.item, document].map((level) => listOf(level.servers));
    const server = firstServer(servers.find((list) => list.length > 0));
    hosts.add(hostOf(options.host ?? server.host));
    const pattern = `${endpoint.method} ${patternPath(server.basePath + endpoint.path)}`;
    const problem = parsePattern(pattern);
    if (typeof problem === "string") warnings.push(`${quote(pattern)} was left out: it ${problem}.`);
    else operations.push(draftOperation(endpoint, pattern, reader));
  }
  if (options.host === undefined && listOf(document.servers).length > 1) {
    warnings.push("The document names several servers, and the first was taken. Check hosts in SKILL.md.");
  }
  for (const reference of reader.unresolved) {
    warnings.push(`The reference ${quote(reference)} was not followed, so what it describes is missing.`);
  }
  const header = {
    name: options.name,
    description: oneLine(textOf(objectIn(document.info).title), 200),
    hosts: [...hosts],
    credential: credentialOf(document, reader),
  };
  return assembleDraft(header, operations, options.existing ?? {}, warnings);
}

/** The operations of a document that is called where it is served, and so needs no host. */
export function operationsOf(text: string): (Endpoint & { draft: OperationDraft })[] {
  const document = readDocument(text);
  const reader = new SchemaReader(document);
  return endpointsOf(document, reader, undefined).map((endpoint) => ({
    ...endpoint,
    draft: draftOperation(endpoint, `${endpoint.method} ${patternPath(endpoint.path)}`, reader),
  }));
}

function endpointsOf(document: JsonObject, reader: SchemaReader, tags: string[] | undefined): Endpoint[] {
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

function hostOf(authority: string | undefined): string {
  const host = authority === undefined ? undefined : canonicalHost(authority.replace(/:\d+$/, ""));
  if (host !== undefined) return host;
  const cause = authority === undefined ? "The document names no host" : `${quote(authority)} is not a host`;
  throw new Refusal(
    "invalid_input",
    `${cause}. Give the host that the API is served from, such as --host api.example.com.`,
  );
}

function draftOperation(endpoint: Endpoint, pattern: string, reader: SchemaReader): OperationDraft {
  const { method, path, operation } = endpoint;
  const parameters = parametersOf(endpoint, reader);
  const content = objectIn(reader.resolve(operation.requestBody).content);
  const types = Object.keys(content);
  const type =
    types.find((one) => one.includes("json")) ?? types.find((one) => one.includes("form")) ?? types[0];
  const body = type === undefined ? [] : reader.fieldsOf(objectIn(content[type]).schema);
  const summary = [operation.deprecated === true && "Deprecated.", operation.summary, operation.description];
  return {
    name:
      textOf(operation.operationId) ||
      `${method.toLowerCase()}_${path.match(/[A-Za-z0-9]+/g)?.join("_") ?? "root"}`,
    pattern,
    isRead: isSafeMethod(method),
    fields: [...parameters("path"), ...parameters("query"), ...body],
    prose: writeProse(pattern, [...new Set(summary.map(textOf))].join(" "), [
      ["Path", parameters("path")],
      ["Query", parameters("query")],
      ["Headers", parameters("header")],
      [`Body (${type})`, body],
    ]),
  };
}

/** The parameters in each place. An operation's own replace those of its path. */
function parametersOf({ item, operation }: Endpoint, reader: SchemaReader): (place: string) => Field[] {
  const all = [item, operation]
    .flatMap((level) => listOf(level.parameters).slice(0, MAX_PARAMETERS))
    .map((parameter) => reader.resolve(parameter));
  const distinct = [...new Map(all.map((one) => [`${textOf(one.in)} ${textOf(one.name)}`, one])).values()];
  return (place) =>
    distinct
      .filter((parameter) => parameter.in === place)
      .map((parameter) => {
        const field = reader.describe(textOf(parameter.name), parameter.schema, parameter.required === true);
        return { ...field, description: textOf(parameter.description) || field.description };
      });
}
