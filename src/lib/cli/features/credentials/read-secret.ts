import { Flags } from "@oclif/core";
import { Refusal } from "../../../base/errors.ts";
import { LIMITS } from "../../../base/limits.ts";
import { withoutFinalLineEnding } from "../../../base/text.ts";
import { readUserText, STANDARD_INPUT } from "../../../files/user-files.ts";
import { askHidden } from "../../../terminal/prompts.ts";
import { canPrompt } from "../../../terminal/terminal.ts";

export const SECRET_FLAGS = {
  "from-file": Flags.string({ description: "Read the secret from this file", helpValue: "FILE" }),
  exact: Flags.boolean({ description: "Keep a final line ending as part of the secret" }),
};

export const FORM_FLAGS = {
  prefix: Flags.string({
    description: "Text to go in front of it, such as 'Bearer '",
    helpValue: "TEXT",
    exclusive: ["basic"],
  }),
  basic: Flags.string({ description: "Send it as this user's password, in Basic form", helpValue: "USER" }),
};

export const SECRET_ADVICE =
  "That is not how this command is used. A secret is never an argument: type it at the hidden prompt, " +
  "pipe it to standard input, or use --from-file";

/** Room for a byte-order mark and a line ending. */
const READ_LIMIT = LIMITS.secretBytes + 5;

export async function readSecret(
  name: string,
  flags: { "from-file"?: string | undefined; exact?: boolean },
): Promise<string> {
  const path = flags["from-file"] ?? STANDARD_INPUT;
  if (path === STANDARD_INPUT && process.stdin.isTTY) {
    if (canPrompt())
      return askHidden(`Secret for ${name} (hidden):`, "Put it in a file and use --from-file.");
    throw new Refusal(
      "invalid_input",
      "There is nowhere to show a prompt. Pipe the secret in, or use --from-file.",
    );
  }
  const text = await readUserText(path, READ_LIMIT, "the file given to --from-file");
  return flags.exact ? text : withoutFinalLineEnding(text);
}
