import { canonical, hashOf } from "../../base/canonical.ts";
import { messageOf, Refusal } from "../../base/errors.ts";
import type { PublicKey } from "../../crypto/ssh-keys.ts";
import { SIGNATURE_BEGIN, verifySshsig } from "../../crypto/sshsig.ts";

/** What a person signs to log in: the hash is that of the plane's own challenge. */
export const loginStatement = (
  plane: string,
  challenge: string,
  claims: { id: string; expires_at: string },
) =>
  ({
    plane,
    kind: "login",
    subject: claims.id,
    hash: hashOf({ challenge }),
    expires_at: claims.expires_at,
  }) satisfies Partial<Statement>;

export type DecisionKind = "confirm" | "approve" | "lift" | "consent" | "login";

/**
 * What a person signs. The signed bytes are its canonical form and one line feed. A statement with
 * any other field is refused, so a new field needs a new `version`.
 */
export interface Statement {
  version: 1;
  /** The fingerprint of the plane's identity key. */
  plane: string;
  kind: DecisionKind;
  subject: string;
  hash: string;
  person: string;
  expires_at: string;
}

/** Makes an armored SSHSIG over the message, with a key wherever it is kept. */
export type Sign = (message: string) => Promise<string>;

const statementText = (statement: Statement): string => {
  const { plane, kind, subject, hash, person, expires_at } = statement;
  return `${canonical({ version: 1, plane, kind, subject, hash, person, expires_at })}\n`;
};

/** A signed decision is text: the statement's line, then the signature over that line. */
export async function signDecision(fields: Omit<Statement, "version">, sign: Sign): Promise<string> {
  const text = statementText({ version: 1, ...fields });
  return text + (await sign(text));
}

export function splitDecision(signed: string): [statement: string, signature: string] {
  const split = Math.max(signed.indexOf(SIGNATURE_BEGIN), 0);
  return [signed.slice(0, split), signed.slice(split)];
}

export interface SignedDecision {
  statement: Statement;
  key: PublicKey;
}

export const invalidSignature = (cause: string): Refusal =>
  new Refusal("invalid_signature", `The signature does not count: ${cause}.`);

/**
 * Checks that a decision is well formed, signed by the key it carries, and says what is `expected`.
 * The caller must still check the expiry, and that the key is that person's.
 */
export function verifyDecision(signed: string, expected: Partial<Statement>): SignedDecision {
  const [text, signature] = splitDecision(signed);
  const statement = parseStatement(text);
  let key: PublicKey;
  try {
    key = verifySshsig(signature, text);
  } catch (error) {
    throw invalidSignature(messageOf(error));
  }
  for (const [field, value] of Object.entries(expected)) {
    if (statement[field as keyof Statement] !== value)
      throw invalidSignature(`it was made for another ${field}`);
  }
  return { statement, key };
}

function parseStatement(text: string): Statement {
  try {
    const statement: Statement = JSON.parse(text);
    const { version: _, ...fields } = statement;
    const texts = Object.values(fields).filter((value) => typeof value === "string");
    const dated = Number.isFinite(Date.parse(statement.expires_at));
    if (texts.length === 6 && dated && statementText(statement) === text) return statement;
  } catch {}
  throw invalidSignature("it does not start with a statement that this version of Outturn knows");
}
