import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { spawn } from "cross-spawn";
import { Refusal } from "../../base/errors.ts";
import { SECOND } from "../../base/time.ts";
import { linesOf } from "../../files/lines.ts";
import { redactingTransform } from "../../redact/body.ts";
import { Redactor } from "../../redact/redactor.ts";
import { note } from "../../terminal/terminal.ts";
import { serverEnvironment } from "./environment.ts";

/** Twice this is less than the two seconds that the MCP SDK allows before it signals the proxy. */
const GRACE_MS = 0.8 * SECOND;
const MAX_LOG_LINE_LENGTH = 8192;
const HAS_GROUPS = process.platform !== "win32";

export const waitAtMost = (ms: number, work: Promise<unknown>): Promise<unknown> =>
  Promise.race([work, sleep(ms, undefined, { ref: false })]);

/** A stdio MCP server, in a process group of its own so that whatever it starts ends with it. */
export class ServerProcess {
  readonly redactor: Redactor;
  /** Resolves to how it ended. */
  readonly exited: Promise<string>;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #closed: Promise<unknown>;

  static async start([command, ...args]: string[], envFile: string | undefined): Promise<ServerProcess> {
    if (!command) throw new Refusal("invalid_input", "Give the server's command after --.");
    const { variables, secrets } = await serverEnvironment(envFile);
    const redactor = new Redactor(secrets);
    const options = { env: variables, detached: HAS_GROUPS, windowsHide: true };
    const child = spawn(command, args, options) as ChildProcessWithoutNullStreams;
    await once(child, "spawn").catch(({ code }) => {
      throw new Refusal(
        "failed",
        `Cannot start ${redactor.text(command)} (${code}). Check the command and PATH.`,
      );
    });
    return new ServerProcess(child, redactor);
  }

  private constructor(child: ChildProcessWithoutNullStreams, redactor: Redactor) {
    this.#child = child;
    this.redactor = redactor;
    this.exited = once(child, "exit").then(([status, signal]) => signal ?? `status ${status}`);
    this.#closed = once(child, "close");
    child.stdin.on("error", () => {});
    process.once("exit", this.#kill);
    this.#relayLog().catch(() => {});
  }

  get output(): Readable {
    return this.#child.stdout;
  }

  send(text: string): void {
    // In JSON a raw CR is only a space, but some readers end a line at it and see a second message.
    this.#child.stdin.write(`${text.replaceAll("\r", " ")}\n`);
  }

  log(text: string): void {
    if (text) note(this.redactor.text(text).slice(0, MAX_LOG_LINE_LENGTH));
  }

  /** Closes the server's input, then sends SIGTERM, then SIGKILL. */
  async stop(): Promise<void> {
    this.#child.stdin.end();
    await waitAtMost(GRACE_MS, this.exited);
    this.#signal("SIGTERM");
    await waitAtMost(GRACE_MS, this.#closed);
    this.#kill();
    process.off("exit", this.#kill);
    await waitAtMost(GRACE_MS, this.#closed);
    this.#child.stdout.destroy();
    this.#child.stderr.destroy();
  }

  /** Redacted as one stream, since a private key takes many lines. */
  async #relayLog(): Promise<void> {
    const logged = this.#child.stderr.pipe(redactingTransform(this.redactor.body("text/plain")));
    for await (const { text } of linesOf(logged)) if (text) note(text.slice(0, MAX_LOG_LINE_LENGTH));
  }

  readonly #kill = (): void => this.#signal("SIGKILL");

  #signal(signal: NodeJS.Signals): void {
    const pid = this.#child.pid as number;
    try {
      process.kill(HAS_GROUPS ? -pid : pid, signal);
    } catch {
      // The whole process group has already exited.
    }
  }
}
