import { requireBubblewrap, sandboxArguments } from "./bubblewrap.ts";
import type { Mount } from "./mounts.ts";

/** The command line that runs a program with only the system and these mounts, and with no network. */
export async function confine(
  command: string[],
  { mounts, cwd }: { mounts: Mount[]; cwd: string },
): Promise<string[]> {
  if (process.platform === "darwin")
    return (await import("./seatbelt.ts")).seatbeltCommand(command, mounts, []);
  return [
    (await requireBubblewrap()).program,
    ...sandboxArguments(mounts, cwd),
    "--new-session",
    "--",
    ...command,
  ];
}
