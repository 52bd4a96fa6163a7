import type { Home } from "../../client/home.ts";
import type { HostAndPort } from "../../protocol/model/host-and-port.ts";
import type { PreparedProgram } from "../agents/prepared.ts";

/** What the person lets a sandbox have, beyond its working folder. */
export interface Openings {
  write: string[];
  read: string[];
  /** Variables that are passed although they look like secrets. */
  env: string[];
  placeholders: string[];
  direct: HostAndPort[];
}

export interface RunRequest extends Openings {
  agent: string;
  home: Home;
  command: string[];
  /** What an agent program that `setup` prepared needs. */
  program?: PreparedProgram | undefined;
}
