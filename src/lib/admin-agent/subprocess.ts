import { fork } from "node:child_process";
import { on } from "node:events";
import * as z from "zod";
import { isErrorCode, Refusal } from "../base/errors.ts";
import { PACKAGE_ROOT } from "../files/package-paths.ts";
import { programPath } from "../files/programs.ts";
import { loopMessage } from "../protocol/api/admin-agent.ts";
import type { Task } from "./child.ts";
import type { LoopEvent } from "./loop.ts";

/** The variables that are needed to reach a gateway on another machine. */
const INHERITED = /^((https?|no)_proxy|node_extra_ca_certs|systemroot)$/i;

const childEvent = z.union([
  z.object({ text: z.string() }),
  z.object({ tool: z.string().regex(/^\w{1,64}$/) }),
  z.object({ step: z.array(loopMessage).min(1) }),
  z.object({ end: z.object({ code: z.string(), message: z.string() }).nullable() }),
]);

/** Runs the loop in a process that holds only the turn token. However this ends, that process is killed. */
export async function* answerInSubprocess(task: Task, signal: AbortSignal): AsyncGenerator<LoopEvent> {
  const child = fork(programPath("admin-agent-child"), {
    stdio: ["ignore", "ignore", "ignore", "ipc"],
    // In a session of its own it cannot open the terminal at which the passphrase is typed.
    detached: true,
    cwd: PACKAGE_ROOT,
    env: Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED.test(name))),
    execArgv: [],
  });
  try {
    child.send(task, () => {});
    for await (const [sent] of on(child, "message", { signal, close: ["disconnect"] })) {
      signal.throwIfAborted();
      const event = childEvent.safeParse(sent).data;
      if (!event) break;
      if (!("end" in event)) yield event;
      else if (event.end === null) return;
      else
        throw new Refusal(
          isErrorCode(event.end.code) ? event.end.code : "failed",
          event.end.message.replace(/\n/g, " "),
        );
    }
    throw new Refusal("failed", "The admin agent's process ended before it had answered. Ask again.");
  } catch (error) {
    throw signal.aborted ? signal.reason : error;
  } finally {
    child.kill("SIGKILL");
  }
}
