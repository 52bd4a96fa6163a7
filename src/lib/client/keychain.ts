import { fork } from "node:child_process";
import { once } from "node:events";
import { Refusal } from "../base/errors.ts";
import { SECOND } from "../base/time.ts";
import { programPath } from "../files/programs.ts";

export type KeychainRequest = { account: string } & (
  | { action: "get" | "delete" }
  | { action: "set"; secret: string }
);

export type KeychainReply = { secret: string | null } | { absent: true } | { failure: string };

const TIMEOUT_MS = 5 * SECOND;

export const keychainError = (cause: string): Refusal =>
  new Refusal(
    "keychain_unavailable",
    `The OS keychain ${cause}. Unlock it and try again, or use \`outturn login --no-keychain\`. ` +
      "`outturn freeze` works without it.",
  );

/**
 * Undefined where there is no keychain. The call is made by a child process, because a native call
 * that never returns cannot be cancelled, and would keep this process from exiting.
 */
export async function callKeychain(request: KeychainRequest): Promise<{ secret: string | null } | undefined> {
  const child = fork(programPath("keychain-child"), {
    stdio: ["ignore", "ignore", "ignore", "ipc"],
    execArgv: [],
  });
  child.send(request);
  try {
    const [reply] = (await once(child, "message", { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => {
      throw keychainError(
        `did not answer in ${TIMEOUT_MS / SECOND} seconds, and may be waiting to be unlocked`,
      );
    })) as [KeychainReply];
    if ("failure" in reply) throw keychainError(`is locked or refused (${reply.failure})`);
    return "absent" in reply ? undefined : reply;
  } finally {
    child.kill("SIGKILL");
  }
}
