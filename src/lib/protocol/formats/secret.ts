import { Refusal } from "../../base/errors.ts";
import { formatBytes, LIMITS } from "../../base/limits.ts";

const KINDS: [RegExp, string][] = [
  [/[\r\n]/, "a line break"],
  [/\p{Cc}/u, "a control character"],
  [/\p{Cf}/u, "an invisible character"],
  [/\s/, "a space"],
];

/** Refuses by position and kind of character, so that the message never shows the secret. */
function refuseCharacter(text: string, misfit: RegExp, what: string, rule: string): void {
  const found = misfit.exec(text);
  if (!found) return;
  const kind = KINDS.find(([pattern]) => pattern.test(found[0]))?.[1] ?? "a character outside ASCII";
  const position = [...text.slice(0, found.index)].length + 1;
  throw new Refusal(
    "invalid_input",
    `${what} has ${kind} at position ${position}, ${rule}. Remove it and try again.`,
  );
}

export function checkSecret(secret: string): void {
  if (secret.trim() === "") {
    throw new Refusal(
      "invalid_input",
      "The secret is empty. Type it at the prompt, pipe it in, or use --from-file.",
    );
  }
  if (Buffer.byteLength(secret) > LIMITS.secretBytes) {
    throw new Refusal("too_large", `The secret is over the limit of ${formatBytes(LIMITS.secretBytes)}.`);
  }
  refuseCharacter(secret, /\p{Cf}|[^\P{Cc}\r\n\t]/u, "The secret", "which is most likely a copying fault");
}

/** A header's value is printable ASCII, and HTTP would drop a space at either end. */
const checkHeaderValue = (value: string, what: string): void =>
  refuseCharacter(value, /[^\x20-\x7e]|^ | $/u, what, "which an HTTP header cannot carry");

/** The value that the gateway will put in the header. */
export function headerValueOf(
  secret: string,
  form: { prefix?: string | undefined; basic?: string | undefined },
): string {
  if (form.basic !== undefined) {
    if (form.basic.includes(":"))
      throw new Refusal("invalid_input", "A Basic user name cannot hold a colon.");
    refuseCharacter(secret, /\p{Cc}/u, "The secret", "which Basic authentication cannot carry");
    return `Basic ${Buffer.from(`${form.basic}:${secret}`).toString("base64")}`;
  }
  checkHeaderValue(secret, "The secret");
  const value = `${form.prefix ?? ""}${secret}`;
  checkHeaderValue(value, "The prefix");
  return value;
}
