import { existsSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../base/errors.ts";
import { IS_BUILT, PACKAGE_ROOT } from "./package-paths.ts";

/** The code that runs in a thread or process of its own. The build makes one self-contained file of each. */
export const PROGRAM_SOURCES = {
  "admin-agent-child": "src/lib/admin-agent/child.ts",
  "folder-finisher": "src/lib/enforce/working-folder/finisher.ts",
  "keychain-child": "src/lib/client/keychain-child.ts",
  "plane-thread": "src/lib/plane/worker/entry.ts",
  "sandbox-launcher": "src/lib/enforce/sandbox/launcher.ts",
  "progress-thread": "src/lib/terminal/progress-thread.ts",
  "snapshot-helper": "src/lib/enforce/snapshot/helper/main.ts",
  "sqlite-check": "src/lib/store/sqlite-check.ts",
};

/** Set by the build. Each name holds a hash of the content, so no process can load another version's file. */
declare const BUILT_PROGRAMS: typeof PROGRAM_SOURCES;

export function programPath(name: keyof typeof PROGRAM_SOURCES): string {
  const path = join(PACKAGE_ROOT, (IS_BUILT ? BUILT_PROGRAMS : PROGRAM_SOURCES)[name]);
  if (existsSync(path)) return path;
  throw new Refusal("failed", "Outturn was upgraded or removed while this was running. Start it again.");
}
