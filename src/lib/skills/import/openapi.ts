import { Refusal } from "../../base/errors.ts";
import { listOf, objectIn, textOf } from "../../base/json-values.ts";
import { canonicalHost } from "../../protocol/model/hosts.ts";
import { parsePattern } from "../pattern.ts";
import { quote } from "../problems.ts";
import type { SkillFiles } from "../skill.ts";
import { assembleDraft, type Draft } from "./draft.ts";
import { SchemaReader } from "./json-schema.ts";
import { credentialOf, firstServer, readDocument } from "./openapi-document.ts";
import { draftOperation, endpointsOf } from "./openapi-operations.ts";
import type { OperationDraft } from "./page.ts";
import { oneLine } from "./prose.ts";
import { toOpenApi3 } from "./swagger.ts";

export interface OpenApiOptions {
  name: string;
  /** The files of an earlier import. What a person wrote in them is kept. */
  existing?: SkillFiles;
  /** In place of the host that the document names. */
  host?: string;
  /** Only the operations that have one of these tags. */
  tags?: string[];
}

/** Drafts a skill from a Swagger 2, OpenAPI 3.0 or OpenAPI 3.1 document, with a gate on every write. */
export function draftFromOpenApi(text: string, options: OpenApiOptions): Draft {
  const document = toOpenApi3(readDocument(text));
  const reader = new SchemaReader(document);
  const warnings: string[] = [];
  const hosts = new Set<string>();
  const operations: OperationDraft[] = [];
  for (const endpoint of endpointsOf(document, reader, options.tags)) {
    const servers = [endpoint.operation, endpoint.item, document].map((level) => listOf(level.servers));
    const server = firstServer(servers.find((list) => list.length > 0));
    hosts.add(hostOf(options.host ?? server.host));
    const draft = draftOperation(endpoint, server.basePath, reader);
    const problem = parsePattern(draft.pattern);
    if (typeof problem === "string") warnings.push(`${quote(draft.pattern)} was left out: it ${problem}.`);
    else operations.push(draft);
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

function hostOf(authority: string | undefined): string {
  const host = authority === undefined ? undefined : canonicalHost(authority.replace(/:\d+$/, ""));
  if (host !== undefined) return host;
  const cause = authority === undefined ? "The document names no host" : `${quote(authority)} is not a host`;
  throw new Refusal(
    "invalid_input",
    `${cause}. Give the host that the API is served from, such as --host api.example.com.`,
  );
}
