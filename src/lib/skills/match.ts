import { Refusal } from "../base/errors.ts";
import { globMatches } from "./glob.ts";
import { matchHttp } from "./match-http.ts";
import { isSafeMethod } from "./pattern.ts";
import { parseRequestPath } from "./request-path.ts";
import { type Match, oncePerSkill, type Rule, rulesOf } from "./rules.ts";
import { commandOf, literalCommands, shellMatches, startsWith } from "./shell.ts";
import { type Gate, isAnyOtherCommand, type Operation, type Skill } from "./skill.ts";

export { governsTool } from "./overlap.ts";
export { parseRequestPath as vetPath, type RequestPath } from "./request-path.ts";
export type { Match };

const OVERRIDE_HEADER = /^x[-_](?:http[-_])?method(?:[-_]override)?$/i;
const OVERRIDE_FIELD = /^ *[_.$](?:http)?method(?:\[.*)?$/is;

/** Whether some server takes a query's or a body's field of this name for the method. */
export const overridesMethod = (field: string): boolean =>
  OVERRIDE_FIELD.test(field) || OVERRIDE_HEADER.test(field);

export interface Classification {
  kind: "read" | "write";
  /** Every operation that matched. The call needs the scope of each. */
  operations: Operation[];
  /** Each must be satisfied. A write with none still needs an approval of the whole call. */
  gates: (Match & { gate: Gate })[];
}

export interface HttpCall {
  method: string;
  /** As it will be sent, not decoded, with or without its query. */
  path: string;
  headers?: Record<string, string | string[] | undefined>;
  hasBody?: boolean;
  /** Set if the body makes the call a write, with the method that the body names, if it names one. */
  hiddenWrite?: { method?: string } | undefined;
}

function classify(matches: Match[], wouldBeRead: boolean): Classification {
  const gates = matches.filter((match): match is Match & { gate: Gate } => match.gate !== null);
  return {
    kind: wouldBeRead && gates.length === 0 ? "read" : "write",
    operations: [...new Set(matches.map(({ operation }) => operation))],
    gates: [...new Map(gates.map((match) => [match.gate, match])).values()],
  };
}

/** The methods that a server might act on in place of the real one. */
function methodOverrides({ path, headers = {}, hiddenWrite }: HttpCall): string[] {
  const query = path.includes("?") ? path.slice(path.indexOf("?") + 1).replaceAll(";", "&") : "";
  const methods = new Set<string>();
  const add = (list: string) => {
    for (const method of list.split(",")) methods.add(method.trim().toUpperCase());
  };
  for (const name of Object.keys(headers))
    if (OVERRIDE_HEADER.test(name)) [headers[name] ?? []].flat().forEach(add);
  for (const [name, value] of new URLSearchParams(query)) if (overridesMethod(name)) add(value);
  if (hiddenWrite?.method) add(hiddenWrite.method);
  return [...methods];
}

/**
 * Classifies a call to one of the skill's hosts, or to a host with no skill. Throws
 * `ambiguous_request` for a path that is spelled so as to miss a gate.
 */
export function classifyHttp(skill: Skill | undefined, call: HttpCall): Classification {
  const path = parseRequestPath(call.path);
  const method = call.method.toUpperCase();
  const overrides = methodOverrides(call);
  if (overrides.length > 1) {
    throw new Refusal(
      "ambiguous_request",
      "The call overrides its method in more than one way. Send the real method.",
    );
  }
  const matches = skill ? [method, ...overrides].flatMap((one) => matchHttp(skill, one, path)) : [];
  // Under another reading the path could be a write that nobody declared.
  const isDeclaredRead = matches.length > 0 && path.readings.length === 1;
  const isPlainRead = isSafeMethod(method) && !call.hasBody;
  return classify(matches, overrides.length === 0 && !call.hiddenWrite && (isPlainRead || isDeclaredRead));
}

/** Whether every server would take the call for the same method and path. */
export const isUnambiguous = (call: HttpCall): boolean =>
  methodOverrides(call).length === 0 && parseRequestPath(call.path).readings.length === 1;

const toolRulesOf = oncePerSkill((skill) => {
  const tools = rulesOf(skill, "tool");
  const shell = rulesOf(skill, "shell");
  return {
    byName: Map.groupBy(tools, ({ pattern }) => pattern.name),
    globs: tools.filter(({ pattern }) => pattern.name.includes("*")),
    byProgram: Map.groupBy(shell, ({ pattern }) => pattern.words[0]),
    anyOtherCommand: shell.filter(({ pattern }) => isAnyOtherCommand(pattern)),
  };
});

const isGate = ({ gate }: Rule): boolean => gate !== null;

/** The rules that one command of fixed words matches. */
function matchCommand(skill: Skill, words: string[]) {
  const candidates = toolRulesOf(skill).byProgram.get(words[0] ?? "") ?? [];
  return {
    rules: candidates.filter(({ pattern }) => shellMatches(pattern, words)),
    // An extra argument takes a command out of its gate, and must not drop it into a wider read.
    isNearGate: candidates.some((rule) => isGate(rule) && startsWith(words, rule.pattern)),
  };
}

/** Classifies a call to a tool that the skill governs. With `mustAsk`, it is a write whatever it matches. */
export function classifyTool(
  skill: Skill,
  name: string,
  toolArguments: unknown,
  { mustAsk = false } = {},
): Classification {
  const { byName, globs, anyOtherCommand } = toolRulesOf(skill);
  const forTool = [
    ...(byName.get(name) ?? []),
    ...globs.filter(({ pattern }) => globMatches(pattern.name, name)),
  ];
  const isShell = skill.shell_tools.some((glob) => globMatches(glob, name));
  const text = isShell ? commandOf(name, toolArguments) : undefined;
  const commands = (text === undefined ? [] : (literalCommands(text) ?? [])).map((words) =>
    matchCommand(skill, words),
  );
  const forCommands = commands.flatMap(({ rules }) => rules);
  const isDeclared =
    forTool.length > 0 || (commands.length > 0 && commands.every(({ rules }) => rules.length > 0));
  const isRead = isDeclared && !mustAsk && !commands.some(({ isNearGate }) => isNearGate);

  const hasOwnGate = commands.length === 1 && forCommands.some(isGate);
  const otherwise = isShell && !isRead && !hasOwnGate ? anyOtherCommand : [];
  // One command's gate must not stand for a whole line, or a policy for it would pass the rest too.
  const dropsGates = commands.length > 1 && otherwise.length === 0;
  const matches = [...forTool, ...forCommands, ...otherwise].map(({ pattern, operation, gate }) => ({
    operation,
    gate: dropsGates && pattern.kind === "shell" ? null : gate,
    params: {},
  }));
  return classify(matches, isRead);
}

/** Whether the skill lists this tool with exactly this definition. See `toolPin`. */
export function matchesPin(skill: Skill, name: string, pin: string): boolean {
  const pins = (toolRulesOf(skill).byName.get(name) ?? []).flatMap(({ operation }) => operation.pin ?? []);
  return pins.length > 0 && pins.every((one) => one === pin);
}
