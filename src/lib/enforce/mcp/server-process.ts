import type { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { Refusal } from "../../base/errors.ts";
import { SECOND } from "../../base/time.ts";
import { linesOf } from "../../files/lines.ts";
import { redactingTransform } from "../../redact/body.ts";
import { Redactor } from "../../redact/redactor.ts";
import { note } from "../../terminal/terminal.ts";
import { noteWithoutBlocking } from "../note-without-blocking.ts";
import { serverEnvironment } from "./environment.ts";
import type { StartedServer, StartServer } from "./start-server.ts";

/** Twice this is less than the two seconds that the MCP SDK allows before it signals the proxy. */
const GRACE_MS = 0.8 * SECOND;
const MAX_LOG_LINE_LENGTH = 8192;

export const waitAtMost = (ms: number, work: Promise<unknown>): Promise<unknown> =>
  Promise.race([work, sleep(ms, undefined, { ref: false })]);

/** A stdio MCP server. Whatever it starts ends with it. */
export class ServerProcess {
  readonly redactor: Redactor;
  /** Resolves to how it ended. */
  readonly exited: Promise<string>;
  readonly #child: StartedServer;
  readonly #closed: Promise<unknown>;

  static async start(
    command: string[],
    envFile: string | undefined,
    start: StartServer,
  ): Promise<ServerProcess> {
    if (!command[0]) throw new Refusal("invalid_input", "Give the server's command after --.");
    const { variables, secrets } = await serverEnvironment(envFile);
    const redactor = new Redactor(secrets);
    const child = await start(command, variables).catch((error) => {
      if (error instanceof Refusal) throw error;
      const name = redactor.text(command[0] ?? "");
      throw new Refusal("failed", `Cannot start ${name} (${error.code}). Check the command and PATH.`);
    });
    return new ServerProcess(child, redactor);
  }

  private constructor(child: StartedServer, redactor: Redactor) {
    this.#child = child;
    this.redactor = redactor;
    this.exited = child.exited;
    this.#closed = Promise.allSettled([child.exited, finished(child.stdout), finished(child.stderr)]);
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
    this.#child.signal("SIGTERM");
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
    for await (const { text } of linesOf(logged))
      if (text) await noteWithoutBlocking(text.slice(0, MAX_LOG_LINE_LENGTH));
  }

  readonly #kill = (): void => this.#child.signal("SIGKILL");
}
