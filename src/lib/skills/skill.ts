/** A skill's folder: relative path → text. */
export type SkillFiles = Record<string, string>;

export const SKILL_FILE = "SKILL.md";

export const RISKS = ["low", "medium", "high"] as const;
export type Risk = (typeof RISKS)[number];

/** `POST /charges/{id}/refund`. A last segment `{name...}` takes the rest of the path. */
export interface HttpPattern {
  kind: "http";
  method: string;
  path: string;
}

/** `tool isolate_host`. The name may hold `*`. */
export interface ToolPattern {
  kind: "tool";
  name: string;
}

/** `shell git log [--oneline -<n> --since=*] ...`. With no words, it is any command that nothing else matches. */
export interface ShellPattern {
  kind: "shell";
  words: string[];
  /** The only options that may follow the words. One that ends in `=*` takes any value. */
  options: string[];
  /** Whether arguments that are not options may follow. */
  operands: boolean;
}

export type Pattern = HttpPattern | ToolPattern | ShellPattern;

/** Two values of `identified_by` that are no argument of the call. Only a call from the hook has them. */
export const WHOLE_CALL = "$call";
export const PROJECT_FOLDER = "$project";

export const isHookUnit = (field: string | null): boolean => field === WHOLE_CALL || field === PROJECT_FOLDER;

export const isAnyOtherCommand = (pattern: Pattern): boolean =>
  pattern.kind === "shell" && pattern.words.length === 0;

export interface Gate {
  /** The act that a person approves. */
  requires: string;
  matches: Pattern[];
  binds: string[];
  numbers: string[];
  free: string[];
  /** Both are set, or neither. */
  covers: string | null;
  identified_by: string | null;
  risk: Risk;
  auto: "allowed" | "never";
}

export interface Operation {
  name: string;
  file: string;
  reads: Pattern[];
  /** Conditions on the body that make one of its reads a write. */
  unless?: string[];
  gate: Gate | null;
  scope: string | null;
  target: string | null;
  reversible: boolean;
  /** Its effects stay inside a sandbox, so its gate does not ask in a sandboxed session. */
  local?: boolean;
  /** SHA-256 of the definition of the one MCP tool that this operation names. */
  pin: string | null;
}

export interface SkillCredential {
  header: string;
  prefix: string;
  token_url?: string;
  /** Hosts that take the secret as a Basic password and not after the prefix, each with its user name. */
  basic?: Record<string, string>;
}

/** Plain JSON, stored and read back. Never change one: matchers are cached by its identity. */
export interface Skill {
  name: string;
  description: string;
  hosts: string[];
  tools: string[];
  /** The tools whose `command` argument the `shell` patterns apply to. */
  shell_tools: string[];
  credential: SkillCredential | null;
  /** Set if replies are searched only for the attached secret. */
  redact?: "attached";
  operations: Operation[];
}

export const patternsOf = (operation: Operation): Pattern[] => [
  ...operation.reads,
  ...(operation.gate?.matches ?? []),
];
