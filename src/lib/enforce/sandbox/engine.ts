import { noSandbox } from "./bubblewrap.ts";
import type { Engine } from "./sandbox.ts";

/** This system's engine, or a refusal that names the cure. `folder` is for the engine's own files. */
export async function openEngine(folder: string): Promise<Engine> {
  if (process.platform === "linux") return (await import("./linux.ts")).openLinuxEngine(folder);
  if (process.platform === "darwin") return (await import("./macos.ts")).openMacEngine(folder);
  throw noSandbox("Outturn has one for Linux and macOS. On Windows, run it in WSL 2.");
}
