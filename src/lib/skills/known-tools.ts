import { type JsonObject, listOf, objectIn, textOf } from "../base/json-values.ts";

/** What one of an agent program's own tools does, and the names of the arguments that say to what. */
export interface KnownTool {
  /** `plan` changes only the agent program's own state. What a subagent then calls is checked by itself. */
  does: "run" | "read" | "search" | "edit" | "fetch" | "plan";
  /** Each names a file or folder. A search with none starts in the current folder. */
  paths?: string[];
  /** Each holds globs, which may lead out of the folder that is searched. */
  globs?: string[];
  /** The folder that `command` runs in. */
  folder?: string;
  /** The text to find, and the text to put in its place. */
  replaces?: [before: string, after: string];
  /** A file's whole new text. */
  content?: string;
  /** Each may hold a patch that starts with `*** Begin Patch`. */
  patches?: string[];
  /** Each holds a URL, or text with URLs in it. */
  urls?: string[];
  /** With this argument, it does more than `does` says. */
  unless?: string;
}

const planning = (names: string) =>
  Object.fromEntries(names.split(/\s+/).map((name): [string, KnownTool] => [name, { does: "plan" }]));

const CLAUDE_CODE: Record<string, KnownTool> = {
  Bash: { does: "run" },
  PowerShell: { does: "run" },
  Monitor: { does: "run" },
  Read: { does: "read", paths: ["file_path"] },
  LS: { does: "read", paths: ["path"] },
  LSP: { does: "read", paths: ["filePath"] },
  Grep: { does: "search", paths: ["path"] },
  Glob: { does: "search", paths: ["path"], globs: ["pattern"] },
  Write: { does: "edit", paths: ["file_path"], content: "content" },
  Edit: { does: "edit", paths: ["file_path"], replaces: ["old_string", "new_string"] },
  MultiEdit: { does: "edit", paths: ["file_path"], replaces: ["old_string", "new_string"] },
  NotebookEdit: { does: "edit", paths: ["notebook_path"] },
  WebFetch: { does: "fetch", urls: ["url"] },
  Agent: { does: "plan", unless: "isolation" },
  Task: { does: "plan", unless: "isolation" },
  ...planning(`AskUserQuestion BashOutput CronList EnterPlanMode ExitPlanMode KillShell ListMcpResourcesTool
    ReadMcpResourceTool Skill StructuredOutput TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate
    TodoWrite ToolSearch WebSearch ListAgents ReportFindings`),
};

/** Its hook joins a namespace and a name, as in `clocksleep`. */
const CODEX: Record<string, KnownTool> = {
  exec_command: { does: "run", folder: "workdir" },
  apply_patch: { does: "edit", patches: ["command"] },
  view_image: { does: "read", paths: ["path"] },
  ...planning(`close_agent list_mcp_resource_templates list_mcp_resources read_mcp_resource request_user_input
    resume_agent send_input spawn_agent tool_search update_plan wait_agent clockcurr_time clocksleep create_goal
    get_goal update_goal list_agent_models request_user_input_async send_message_to_user_async
    collaborationfollowup_task collaborationinterrupt_agent collaborationlist_agents collaborationsend_message
    collaborationspawn_agent collaborationwait_agent`),
};

/** It and opencode both have `glob`. */
const GEMINI: Record<string, KnownTool> = {
  run_shell_command: { does: "run", folder: "dir_path" },
  read_file: { does: "read", paths: ["file_path"] },
  list_directory: { does: "read", paths: ["dir_path"] },
  read_many_files: { does: "search", globs: ["include"] },
  grep_search: { does: "search", paths: ["dir_path"] },
  glob: { does: "search", paths: ["dir_path", "path"], globs: ["pattern"] },
  write_file: { does: "edit", paths: ["file_path"], content: "content" },
  replace: { does: "edit", paths: ["file_path"], replaces: ["old_string", "new_string"] },
  web_fetch: { does: "fetch", urls: ["prompt", "url"] },
  ...planning(`activate_skill ask_user complete_task enter_plan_mode exit_plan_mode get_internal_docs
    google_web_search invoke_agent tracker_add_dependency tracker_create_task tracker_get_task
    tracker_list_tasks tracker_update_task tracker_visualize update_topic write_todos
    list_background_processes read_background_output`),
};

const OPENCODE: Record<string, KnownTool> = {
  bash: { does: "run", folder: "workdir" },
  read: { does: "read", paths: ["filePath"] },
  lsp: { does: "read", paths: ["filePath"] },
  list: { does: "search", paths: ["path"] },
  grep: { does: "search", paths: ["path"] },
  write: { does: "edit", paths: ["filePath"], content: "content" },
  edit: { does: "edit", paths: ["filePath"], replaces: ["oldString", "newString"] },
  patch: { does: "edit", patches: ["patchText"] },
  webfetch: { does: "fetch", urls: ["url"] },
  ...planning("invalid question skill task todoread todowrite"),
};

const KNOWN_TOOLS = new Map([CLAUDE_CODE, CODEX, GEMINI, OPENCODE].flatMap((tools) => Object.entries(tools)));

export const knownTool = (name: string): KnownTool | undefined => KNOWN_TOOLS.get(name);

/** The strings that the arguments with these names hold, alone or in a list. */
export const textsIn = (input: JsonObject, names: string[] = []): string[] =>
  names
    .flatMap((name) => input[name])
    .map(textOf)
    .filter(Boolean);

/** Found anywhere in a line, because the programs differ in what they trim. */
const PATCHED_FILE = /\*\*\* (?:(?:Add|Update|Delete) File|Move to):([^\n]*)/g;

/** The files and folders that a call names, as they were written. */
export const namedPaths = ({ paths, patches }: KnownTool, input: JsonObject): string[] => [
  ...textsIn(input, paths),
  ...textsIn(input, patches).flatMap((patch) =>
    Array.from(patch.matchAll(PATCHED_FILE), ([, path = ""]) => path.trim()),
  ),
];

/** An argument named `url` is one address. In any other, each word that could be one counts. */
export const namedUrls = ({ urls = [] }: KnownTool, input: JsonObject): string[] =>
  urls.flatMap((name) =>
    textsIn(input, [name]).flatMap((text) =>
      name === "url" ? text : text.split(/\s+/).filter((word) => /:\/\/|https?:/i.test(word)),
    ),
  );

export interface Replacement {
  /** The paths of the two arguments, such as `edits[0].old_string`. */
  fields: [before: string, after: string];
  before: string;
  after: string;
}

/** The replacements that a call asks for, at its top level and in its list of `edits`. */
export function replacementsIn({ replaces }: KnownTool, input: JsonObject): Replacement[] {
  if (!replaces) return [];
  const listed = listOf(input.edits).map((edit, index) => [`edits[${index}].`, objectIn(edit)] as const);
  return [["", input] as const, ...listed].flatMap(([prefix, edit]): Replacement[] => {
    const [before, after] = replaces.map((name) => edit[name]);
    if (typeof before !== "string" || typeof after !== "string") return [];
    return [{ fields: [prefix + replaces[0], prefix + replaces[1]], before, after }];
  });
}
