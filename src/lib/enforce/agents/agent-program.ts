import type { Home, Profile } from "../../client/home.ts";
import type { Mount } from "../sandbox/mounts.ts";
import type { ModelProvider } from "./model-providers.ts";
import type { SignIn } from "./sign-in.ts";

export interface HookInstallation {
  /** The file that holds the hook, as an absolute path. */
  settings: string;
  agent: string;
  operator: { home: Home; profile: Profile; workspace: string | undefined };
  waitMs: number;
}

/** What `setup` chose for a program. */
export interface ModelAccess {
  provider: ModelProvider;
  /** Whether the gateway adds the key. If not, the program brings its own key or sign-in. */
  isSealed: boolean;
}

/** What a program needs in a sandbox. Only `placeholders` is safe to use without one. */
export interface SandboxNeeds {
  placeholders: string[];
  env: Record<string, string>;
  /** Variables that are passed in although they look like secrets. */
  keepEnv: string[];
  /** With the flags that turn off the program's own sandbox and prompts. */
  command: string[];
  /** The person's instructions and plugins, read-only. Each `path` is in the home. */
  mounts: Mount[];
  /** Text by its path from the private home, to write if the file is absent. */
  homeFiles: Record<string, string>;
  /** The same, but written at every start: copies of the person's settings, with the hook. */
  homeSettings: Record<string, string>;
}

/** All that Outturn knows of one coding agent, apart from its hook's protocol. */
export interface AgentProgram {
  /** The word after `outturn setup` and `outturn hook`. */
  name: string;
  title: string;
  executable: string;
  defaultAgent: string;
  skill: string;
  shellTool: string;
  /** The first is the default. */
  providers: [ModelProvider, ...ModelProvider[]];
  /** Other hosts that it reads at every start. */
  hosts?: string[];
  defaultSettings(): string;
  /** Whether the hook is in place, as it would be installed now. It refuses a file that could not take it. */
  hasHook(installation: HookInstallation): Promise<boolean>;
  installHook(installation: HookInstallation): Promise<void>;
  /** False if there was none. */
  removeHook(settings: string, agent: string): Promise<boolean>;
  signIn(provider: ModelProvider): SignIn;
  inSandbox(command: string[], access: ModelAccess): SandboxNeeds;
}
