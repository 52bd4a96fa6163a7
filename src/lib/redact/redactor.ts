import { LRUCache } from "lru-cache";
import { attachedRule } from "./attached.ts";
import { BodyRedactor, kindOf } from "./body.ts";
import { keyedRules } from "./keyed.ts";
import { isSecretKey } from "./keys.ts";
import { piecesRule } from "./pieces.ts";
import { couldBeSecret } from "./plausible.ts";
import { MARKER, REDACTED, type Rule, toByteString } from "./scanner.ts";
import { shapeRules } from "./shapes.ts";
import { partsOf } from "./spellings.ts";
import { redactTree } from "./value.ts";

export type HeaderMap = Record<string, string | string[] | undefined>;

/**
 * What is hidden besides the attached secrets: nothing, what is a secret by its shape or its name and value,
 * or also what might be one.
 */
type Scope = "attached" | "exact" | "strict";

const GENERAL_RULES: Record<Scope, Rule[]> = {
  attached: [],
  exact: [shapeRules.exact, keyedRules.exact],
  strict: [shapeRules.strict, keyedRules.strict],
};

type NameKind = "holds a secret" | "names a secret" | "plain";

const HEADER_CACHE = { maxSize: 8192, sizeCalculation: (_value: string, key: string) => key.length + 32 };

/** Build one for each set of attached secrets and keep it: building is the costly part. */
export class Redactor {
  readonly #scope: Scope;
  #attached: Rule[];
  #attachedOnly: Redactor | undefined;
  /** Header names arrive in lower case. */
  #lowerCaseSecrets: string[];

  /** A host sends much the same headers in every reply. */
  readonly #kindsOfName = new LRUCache<string, NameKind>({
    ...HEADER_CACHE,
    memoMethod: (name) => {
      if (this.#holdsSecret(name)) return "holds a secret";
      return isSecretKey(name) ? "names a secret" : "plain";
    },
  });
  readonly #headerValues = new LRUCache<string, string>({
    ...HEADER_CACHE,
    memoMethod: (value) => this.#scan(value).replaceAll(MARKER, REDACTED),
  });

  /** Give a secret as it is sent, with its scheme word, so that `Basic` can be taken apart. */
  constructor(secrets: readonly string[] = [], scope: Scope = "exact") {
    this.#scope = scope;
    this.#attached = [attachedRule(secrets), piecesRule(secrets)].filter((rule) => rule !== undefined);
    this.#lowerCaseSecrets = secrets.flatMap(partsOf).map((part) => part.toLowerCase());
  }

  get hasSecrets(): boolean {
    return this.#attached.length > 0;
  }

  /** A redactor that hides the attached secrets and nothing else. */
  attachedOnly(): Redactor {
    if (this.#attachedOnly === undefined) {
      this.#attachedOnly = new Redactor([], "attached");
      this.#attachedOnly.#attached = this.#attached;
      this.#attachedOnly.#lowerCaseSecrets = this.#lowerCaseSecrets;
    }
    return this.#attachedOnly;
  }

  /** Any text. JSON text stays valid and keeps its layout and its digits. */
  text(text: string): string {
    const input = toByteString(text);
    const output = this.#scan(input);
    return output === input ? text : Buffer.from(output, "latin1").toString();
  }

  /** A copy of a parsed JSON value. Big integers and `JSON.rawJSON` numbers stay as they are. */
  value(value: unknown): unknown {
    return redactTree(
      value,
      (text) => this.text(text),
      (key, text) => this.#isSecret(key, text),
    );
  }

  /** A copy of headers as Node gives them, in Latin-1. One whose name holds a secret is dropped. */
  headers(headers: HeaderMap): Record<string, string | string[]> {
    const redacted: Record<string, string | string[]> = Object.create(null);
    for (const [name, value] of Object.entries(headers)) {
      const kind = this.#kindsOfName.memo(name);
      if (value === undefined || kind === "holds a secret") continue;
      const redact = (one: string) =>
        kind === "names a secret" && this.#isSecretHeader(name, one)
          ? REDACTED
          : this.#headerValues.memo(one);
      redacted[name] = typeof value === "string" ? redact(value) : value.map(redact);
    }
    return redacted;
  }

  /** For one decoded body. A whole one takes a single call: `body(type).end(bytes)`. */
  body(contentType?: string): BodyRedactor {
    return new BodyRedactor(this.#attached, GENERAL_RULES[this.#scope], kindOf(contentType));
  }

  #isSecret(key: string, value: string): boolean {
    return this.#scope === "strict" || (this.#scope === "exact" && couldBeSecret(key, value, "string"));
  }

  /** A cookie may stand in for the attached credential, whatever it looks like. */
  #isSecretHeader(name: string, value: string): boolean {
    return name === "set-cookie" ? this.#scope !== "attached" : this.#isSecret(name, value);
  }

  #scan(bytes: string): string {
    return this.body("text/plain").scan(bytes, true);
  }

  #holdsSecret(name: string): boolean {
    return (
      this.#lowerCaseSecrets.some((secret) => name.toLowerCase().includes(secret)) ||
      this.#scan(name) !== name
    );
  }
}
