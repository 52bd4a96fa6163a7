import type { Socket } from "node:net";
import type { Readable, Writable } from "node:stream";
import type { Mount } from "./mounts.ts";

export interface ChildExit {
  /** As a shell would report it. */
  status: number;
  signal?: NodeJS.Signals;
}

export type Accept = (socket: Socket) => void;

/** The ports on which a command finds this process. */
export interface Network {
  /** Whether nothing but the command can reach them. */
  isPrivate: boolean;
  /** Gives the port, which is `at` if that can be had. `name` is a host's name that should lead there too. */
  listen(accept: Accept, at?: { port: number; name?: string }): Promise<number>;
  close(): void;
}

export interface Launch {
  command: string[];
  env: NodeJS.ProcessEnv;
  cwd: string;
  mounts: Mount[];
  /** They are written from inside, where a link that an earlier run left can lead nowhere else. */
  files: { path: string; text: string; replaces: boolean }[];
  /** The command gets pipes instead of this process's own streams. */
  isPiped: boolean;
  /** Asked last of all. If it throws, the command is not started. */
  requireAllowed(): Promise<void>;
  /** Gets what the command prints as errors, where that can be had without changing its streams. */
  onErrorOutput(text: string): void;
}

/** A command that is running, with everything that it has started. */
export interface Sandbox {
  /** Settles once all of them are gone. */
  exit: Promise<ChildExit>;
  /** For a launch that is piped. */
  pipes: { stdin: Writable | null; stdout: Readable | null; stderr: Readable | null };
  /** Whether it has a terminal of its own, which takes the keys that would be signals. */
  hasOwnTerminal: boolean;
  /** `onEscape` is called if something in it will not stay paused, and must then kill it. */
  pause(onEscape: () => void): Promise<void>;
  resume(): void;
  /** Whether the command has stopped itself, as it does on Ctrl-Z. */
  isStopped(): boolean;
  signal(name: NodeJS.Signals, to: "command" | "group"): void;
  kill(): void;
}

/** One way of making a sandbox. It serves one command. */
export interface Engine {
  network: Network;
  /** Whether a folder can be shown at another path. */
  movesFolders: boolean;
  start(launch: Launch): Promise<Sandbox>;
}
