import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { json, text } from "node:stream/consumers";
import { Refusal } from "../base/errors.ts";
import { shellWord } from "../base/text.ts";
import { MINUTE } from "../base/time.ts";
import { stopPlane } from "../client/local-plane.ts";
import { send } from "../client/transport.ts";
import { ENTRY_POINT } from "../files/package-paths.ts";
import { CONFIG_FILE } from "../files/plane-config.ts";
import { cancelled } from "../terminal/keyboard.ts";
import { hangingIndent } from "../terminal/layout.ts";
import { inert } from "../terminal/safe-text.ts";
import { canPrompt, printToStderr, stderrSurface } from "../terminal/terminal.ts";

export const PASSPHRASE = "tour";

/** Signs with the scratch key, and asks nothing. */
export const PASSPHRASE_FLAGS = ["--passphrase-file", "passphrase.txt"];

export type Person = "ops" | "oncall";

interface RunOptions {
  /** The exit status that the step is meant to have. */
  exit?: number;
  /** What to pipe in. */
  input?: string | undefined;
  /** A folder within the scratch one to run it in. */
  cwd?: string;
}

export interface AgentCall {
  method: string;
  /** The host and path, as they follow `/to/`. */
  to: string;
  body?: unknown;
  headers?: Record<string, string>;
}

/** A scratch folder with a home for each person, in which the tour runs the real commands. */
export class Stage {
  readonly folder = mkdtempSync(join(tmpdir(), "outturn-tour-"));
  readonly isInteractive = canPrompt();
  readonly #interrupted = new AbortController();
  readonly #interrupt = () => this.#interrupted.abort();
  #steps = 0;

  constructor() {
    this.write(PASSPHRASE_FLAGS[1] ?? "", PASSPHRASE);
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, this.#interrupt);
  }

  get steps(): number {
    return this.#steps;
  }

  write(path: string, content: string): void {
    mkdirSync(dirname(join(this.folder, path)), { recursive: true });
    writeFileSync(join(this.folder, path), content, { mode: 0o600 });
  }

  step(title: string, prose: string): void {
    const { paint, width } = stderrSurface();
    this.#steps += 1;
    printToStderr([
      "",
      paint.bold.cyan(`${this.#steps}. ${title}`),
      ...hangingIndent("", prose, Math.min(width, 100)),
    ]);
  }

  /** Shows a command and runs it. */
  async run(person: Person, args: string[], options: RunOptions = {}): Promise<void> {
    this.#show(`${person}$`, `outturn ${args.map(shellWord).join(" ")}`);
    await this.#outturn(person, args, options, false);
  }

  /** The result of a command that the tour needs for its next step. */
  async query<Result>(person: Person, args: string[]): Promise<Result> {
    return JSON.parse(await this.#outturn(person, [...args, "--json"], {}, true));
  }

  /** Shows a command, runs it and returns its result, for a result that is given only once. */
  async runForJson<Result>(person: Person, args: string[]): Promise<Result> {
    this.#show(`${person}$`, `outturn ${args.map(shellWord).join(" ")} --json`);
    return this.query(person, args);
  }

  /** The flags with which a person signs: none at a terminal, where they are asked. */
  signingFlags(hash: string): string[] {
    return this.isInteractive ? [] : ["--hash", hash, ...PASSPHRASE_FLAGS];
  }

  /** Makes a call as an agent would, and checks that it is answered with `status`. */
  async agentCall<Reply>(
    turn: { gateway_url: string; turn_token: string },
    { method, to, body, headers }: AgentCall,
    status: number,
  ): Promise<Reply> {
    this.#show("agent>", `${method} /to/${to}`);
    const reply = await send(new URL(`${turn.gateway_url}/to/${to}`), {
      method,
      headers: { authorization: `Bearer ${turn.turn_token}`, "content-type": "application/json", ...headers },
      body: body === undefined ? undefined : JSON.stringify(body),
      timeoutMs: 5 * MINUTE,
    });
    const answer = (await json(reply)) as { code?: string; detail?: string };
    const shown = reply.statusCode === 200 ? JSON.stringify(answer) : (reply.statusMessage ?? "");
    const said = answer.code ? `${answer.code}: ${answer.detail}` : shown;
    printToStderr(hangingIndent(`${reply.statusCode} `, inert(said), stderrSurface().width));
    if (reply.statusCode !== status) throw new Refusal("failed", `The tour expected HTTP ${status} there.`);
    return answer as Reply;
  }

  async cleanUp(): Promise<void> {
    const data = join(this.folder, "ops", "plane");
    if (existsSync(join(data, CONFIG_FILE))) await stopPlane(data);
    rmSync(this.folder, { recursive: true, force: true });
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.off(signal, this.#interrupt);
  }

  #show(prompt: string, command: string): void {
    const { paint } = stderrSurface();
    printToStderr(["", `${paint.dim(prompt)} ${paint.bold(command)}`]);
  }

  async #outturn(
    person: Person,
    args: string[],
    { exit = 0, input, cwd = "" }: RunOptions,
    capture: boolean,
  ) {
    const { signal } = this.#interrupted;
    if (signal.aborted) throw cancelled();
    const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("OUTTURN_"));
    const child = spawn(process.execPath, [ENTRY_POINT, ...args], {
      cwd: join(this.folder, cwd),
      env: { ...Object.fromEntries(inherited), OUTTURN_HOME: join(this.folder, person) },
      stdio: [
        this.isInteractive && input === undefined ? "inherit" : "pipe",
        capture ? "pipe" : 2,
        "inherit",
      ],
    });
    // Other commands end by themselves, and an `init` cut short could leave its plane behind.
    const stopWaiting = () => args[0] !== "init" && child.kill();
    signal.addEventListener("abort", stopWaiting);
    child.stdin?.on("error", () => {}).end(input);
    const [output, [status]] = await Promise.all([
      child.stdout ? text(child.stdout) : "",
      once(child, "close"),
    ]);
    signal.removeEventListener("abort", stopWaiting);
    if (signal.aborted) throw cancelled();
    if (status !== exit) throw new Refusal("failed", "The tour stops here, and nothing is left running.");
    return output;
  }
}
