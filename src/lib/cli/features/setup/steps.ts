import { Refusal } from "../../../base/errors.ts";
import type { KindSpec } from "../../../protocol/model/effect.ts";
import { cancelled } from "../../../terminal/keyboard.ts";
import { askYesNo } from "../../../terminal/prompts.ts";
import { canPrompt, note } from "../../../terminal/terminal.ts";
import type { Operator } from "../../framework/operator.ts";
import { EXIT, type Outcome } from "../../framework/outcome.ts";
import { makeChange } from "../../signing/make-change.ts";
import { requireAbleToSign, type SigningKey, unlockKey } from "../../signing/signing-key.ts";

/** Looks in a list, because asking for a missing thing by name would leave a refusal in the audit log. */
export async function findListed<Item>(
  list: (cursor: string | undefined) => Promise<{ items: Item[]; next: string | null }>,
  isWanted: (item: Item) => boolean,
): Promise<Item | undefined> {
  for (let page = await list(undefined); ; page = await list(page.next)) {
    const found = page.items.find(isWanted);
    if (found || !page.next) return found;
  }
}

/** A run of changes that needs the passphrase once. Each still has its own card, confirmation and signature. */
export class Steps {
  readonly operator: Operator;
  readonly taken: { step: string; changed: boolean }[] = [];
  key: SigningKey | undefined;
  readonly #passphraseFile: string | undefined;

  constructor(operator: Operator, passphraseFile: string | undefined) {
    this.operator = operator;
    this.#passphraseFile = passphraseFile;
  }

  get asks(): boolean {
    return this.#passphraseFile === undefined && canPrompt();
  }

  record(step: string, changed: boolean): void {
    this.taken.push({ step, changed });
    note(`✓ ${step}: ${changed ? "done" : "there already"}`);
  }

  requireAbleToSign(): void {
    requireAbleToSign(this.operator.home, this.#passphraseFile);
  }

  async sign<Input>(spec: KindSpec<Input>, input: Input): Promise<Outcome> {
    const flags = { "passphrase-file": this.#passphraseFile, askForKey: this.#askForKey };
    const outcome = await makeChange(this.operator, spec, input, flags);
    if (outcome.exit !== EXIT.waiting) return outcome;
    throw new Refusal("signature_required", outcome.text?.join("\n") ?? "");
  }

  readonly #askForKey = async (purpose: string): Promise<SigningKey> => {
    if (this.key && this.asks && !(await askYesNo("Sign this card?"))) throw cancelled();
    this.key ??= await unlockKey(this.operator.keyFolder, this.#passphraseFile, purpose);
    return this.key;
  };
}
