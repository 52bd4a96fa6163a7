import { isUtf8 } from "node:buffer";
import { Refusal } from "../../base/errors.ts";
import { ambiguous, type ExactJson, quoteName } from "../../base/exact-json.ts";
import type { GitPush, RefUpdate } from "../../protocol/kinds/approvals.ts";
import { descendsFrom, readCommitGraph } from "./git-pack.ts";

/** Reads the head of a push, as gitprotocol-pack(5) describes it. It takes only what git itself writes. */

export const GIT_PUSH_TYPE = "application/x-git-receive-pack-request";

const MAX_LINES = 10_000;
/** Each proof walks the pack's commits, so a push of more refs than this gets none. */
const MAX_REFS_PROVED = 100;

const OBJECT_ID = "[0-9a-f]{40}|[0-9a-f]{64}";
const SHALLOW = new RegExp(`^shallow (${OBJECT_ID})\n?$`);
const COMMAND = new RegExp(`^(${OBJECT_ID}) (${OBJECT_ID}) (refs/[^\n]+)\n?$`);
/** What git-check-ref-format(1) forbids. */
const INVALID_REF = /[\p{Cc} ~^:?*[\\]|\.\.|@\{|\/[/.]|\.lock(\/|$)|[/.]$/u;
/** Headers, an empty line, the commands, and one signature. */
const CERTIFICATE =
  /^certificate version 0\.1\n(?:[^\n\0]+\n){1,1000}\n((?:[0-9a-f][^\n]+\n){1,10000})-----BEGIN [A-Z ]+-----\n(?:(?:[\w+/=]*|\w+: [^\n\0]*)\n){1,1000}-----END [A-Z ]+-----\npush-cert-end\n$/;

const malformed = (cause: string) => ambiguous(`The git push ${cause}`, "Send it with git itself.");

/** The pkt-lines up to the next flush, and the bytes after it. */
function readSection(bytes: Buffer): { lines: string[]; rest: Buffer } {
  const lines: string[] = [];
  for (let at = 0; lines.length <= MAX_LINES; ) {
    const prefix = bytes.toString("latin1", at, at + 4);
    if (prefix === "0000") return { lines, rest: bytes.subarray(at + 4) };
    const length = /^[0-9a-f]{4}$/.test(prefix) ? Number.parseInt(prefix, 16) : 0;
    const line = bytes.subarray(at + 4, at + length);
    if (length <= 4 || at + length > bytes.length || !isUtf8(line))
      throw malformed("has a line that is cut short or is not a pkt-line of text");
    lines.push(line.toString());
    at += length;
  }
  throw new Refusal(
    "too_large",
    `The git push has over ${MAX_LINES.toLocaleString("en")} refs. Push fewer at once.`,
  );
}

/** The lines that hold the commands, which a signed push carries inside its certificate. */
function commandLines(lines: string[]): string[] {
  const start = lines.findIndex((line) => !SHALLOW.test(line));
  if (start < 0) return [];
  const [first = "", ...others] = lines.slice(start);
  const [beforeCapabilities = ""] = first.split("\0", 1);
  if (beforeCapabilities !== "push-cert") return [beforeCapabilities, ...others];
  const commands = CERTIFICATE.exec(others.join(""))?.[1];
  if (commands === undefined || others.indexOf("push-cert-end\n") !== others.length - 1)
    throw malformed("has a malformed certificate");
  return commands.slice(0, -1).split("\n");
}

function readCommand(line: string): Omit<RefUpdate, "action"> {
  const [, from = "", to = "", ref] = COMMAND.exec(line) ?? [];
  if (ref === undefined || from.length !== to.length) throw malformed("has a malformed command");
  if (INVALID_REF.test(ref)) throw malformed(`names the invalid ref ${quoteName(ref)}`);
  return { ref, from, to };
}

const isPack = (bytes: Buffer): boolean => bytes.toString("latin1", 0, 4) === "PACK";
const isNoObject = (id: string): boolean => /^0+$/.test(id);

/** Undefined for a request that changes nothing, such as git's probe. `head` may end within the pack. */
export function readGitPush(head: Buffer): Pick<GitPush, "updates" | "options"> | undefined {
  const { lines, rest } = readSection(head);
  const commands = commandLines(lines).map(readCommand);
  if (commands.length === 0) {
    if (rest.length > 0) throw malformed("has data but no commands");
    return undefined;
  }
  if (new Set(commands.map(({ ref }) => ref)).size < commands.length) throw malformed("names a ref twice");

  const hasOptions = rest.length > 0 && !isPack(rest);
  const { lines: options, rest: pack } = hasOptions ? readSection(rest) : { lines: [], rest };
  if (pack.length > 0 && !isPack(pack)) throw malformed("has something other than a pack after its commands");

  const algorithm = commands[0]?.to.length === 40 ? "sha1" : "sha256";
  const graph = commands.length <= MAX_REFS_PROVED ? readCommitGraph(pack, algorithm) : new Map();
  function actionOf(from: string, to: string): RefUpdate["action"] {
    if (isNoObject(to)) return "delete";
    if (isNoObject(from)) return "create";
    return descendsFrom(graph, to, from) ? "fast-forward" : "update";
  }
  return {
    updates: commands.map((command) => ({ ...command, action: actionOf(command.from, command.to) })),
    options: options.map((option) => option.replace(/\n$/, "")),
  };
}

/** The fields of a push that a gate can name. */
export function fieldsOfPush({ updates, options }: GitPush): ExactJson {
  const lists = {
    refs: updates.map(({ ref }) => ref),
    ref_actions: updates.map(({ action }) => action),
    ...(options.length > 0 && { push_options: options }),
  };
  return new Map(
    Object.entries(lists).map(([name, list]) => [name, list.map((item) => JSON.stringify(item))]),
  );
}
