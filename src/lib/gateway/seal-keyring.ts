import { Refusal } from "../base/errors.ts";
import { type SealKeyPair, seal, sealKeyId, unseal } from "../crypto/seal.ts";

/** The private seal keys. Nothing outside the gateway holds one. */
export class SealKeyring {
  readonly #read: () => SealKeyPair[];

  /** The keys are read for each use, so that one can be added or retired while the gateway runs. */
  constructor(read: () => SealKeyPair[]) {
    this.#read = read;
    read();
  }

  keyIds(): string[] {
    return this.#read().map(({ publicKey }) => sealKeyId(publicKey));
  }

  async open(keyId: string, label: string, binding: Uint8Array, sealed: Uint8Array): Promise<string> {
    return (await unseal(this.#pair(keyId).privateKey, label, binding, sealed)).toString();
  }

  async reseal(from: string, to: string, label: string, binding: Uint8Array, sealed: Uint8Array) {
    const secret = await unseal(this.#pair(from).privateKey, label, binding, sealed);
    return seal(this.#pair(to).publicKey, label, binding, secret);
  }

  #pair(keyId: string): SealKeyPair {
    const pair = this.#read().find(({ publicKey }) => sealKeyId(publicKey) === keyId);
    if (pair) return pair;
    throw new Refusal("seal_invalid", "The seal was made to a key that this gateway does not have.");
  }
}
