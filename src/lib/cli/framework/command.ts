import { Args, Command, Flags, type Interfaces, Parser } from "@oclif/core";
import { Refusal } from "../../base/errors.ts";
import type { ApiClient, CallOptions } from "../../client/api-client.ts";
import type { Api, ReplyOf } from "../../protocol/api/index.ts";
import { withProgress } from "../../terminal/progress.ts";
import { Operator } from "./operator.ts";
import { type Outcome, report, reportFailure } from "./outcome.ts";

/** oclif would fill a missing argument from standard input, where a secret may be waiting. */
export const requiredArg = (description: string) =>
  Args.string({ description, required: true, ignoreStdin: true });

export const optionalArg = (description: string) => Args.string({ description, ignoreStdin: true });

/** A flag that may be given many times, or once with many values. */
export const listFlag = (description: string, helpValue: string) =>
  Flags.string({
    description,
    helpValue,
    multiple: true,
    multipleNonGreedy: true,
    delimiter: ",",
    default: [],
    defaultHelp: async () => undefined,
  });

export const COMMON_FLAGS = {
  json: Flags.boolean({ description: "Print the result as JSON", helpGroup: "GLOBAL" }),
  profile: Flags.string({
    description: "The plane to use",
    env: "OUTTURN_PROFILE",
    helpValue: "NAME",
    helpGroup: "GLOBAL",
  }),
  workspace: Flags.string({
    description: "The workspace to use",
    env: "OUTTURN_WORKSPACE",
    helpValue: "NAME",
    helpGroup: "GLOBAL",
  }),
};

/** Flags for which the empty string is a valid value. */
const MAY_BE_EMPTY = ["reason", "dedupe-key", "prefix", "basic"];

/** Flags in, one call, output out. `Self` is the command's own class, which types its flags. */
export abstract class OutturnCommand<Self extends typeof Command> extends Command {
  static override baseFlags: Interfaces.FlagInput = COMMON_FLAGS;

  /** For a command that takes a secret: what to say about a stray word, which may be the secret. */
  static secretAdvice: string | undefined;

  protected flags!: Interfaces.InferredFlags<typeof COMMON_FLAGS & Self["flags"]>;
  protected args!: Interfaces.InferredArgs<Self["args"]>;
  /** Every argument, for a command that is not `strict`. */
  protected words!: string[];
  protected operator!: Operator;

  protected abstract perform(): Promise<Outcome>;

  /** Resolves to the exit status. */
  async run(): Promise<number> {
    try {
      await this.#parse();
      const perform = () => this.perform();
      const outcome = await (this.showsProgress()
        ? withProgress(perform, { deferThread: this.defersProgressThread })
        : perform());
      return report(outcome, this.flags.json);
    } catch (error) {
      // The flags may be what failed to parse.
      const own = this.argv.includes("--") ? this.argv.slice(0, this.argv.indexOf("--")) : this.argv;
      return this.fail(error, this.flags?.json || own.includes("--json"));
    }
  }

  /** False for a command that waits by design, or that writes to the terminal in a way of its own. */
  protected showsProgress = (): boolean => true;

  /** True for a quick command that only waits for the plane, which then rarely pays for the progress thread. */
  protected defersProgressThread = false;

  protected takesEmpty = (flag: string): boolean => MAY_BE_EMPTY.includes(flag);

  protected fail(error: unknown, asJson: boolean): number {
    return reportFailure(error, asJson);
  }

  protected async call<Key extends keyof Api>(key: Key, options?: CallOptions<Key>): Promise<ReplyOf<Key>> {
    const api: ApiClient = await this.operator.api();
    return api.call(key, options);
  }

  async #parse(): Promise<void> {
    const { baseFlags, flags, args, strict } = this.ctor;
    const parsed = await Parser.parse(this.argv, { flags: { ...baseFlags, ...flags }, args, strict }).catch(
      async (error) => {
        throw (await import("../help/usage-error.ts")).usageError(error, this.ctor);
      },
    );
    const empty = parsed.raw.find(
      (token) => token.type === "flag" && token.input === "" && !this.takesEmpty(token.flag),
    );
    if (empty?.type === "flag") {
      throw new Refusal(
        "invalid_input",
        `--${empty.flag} is empty, as when a shell variable is not set. Give it a value, or leave it out.`,
      );
    }
    this.flags = parsed.flags as OutturnCommand<Self>["flags"];
    this.args = parsed.args as OutturnCommand<Self>["args"];
    // Not `parsed.argv`, which oclif sorts so that equal words stand together.
    this.words = parsed.raw.flatMap((token) => (token.type === "arg" ? token.input : []));
    this.operator = new Operator(this.flags);
  }
}
