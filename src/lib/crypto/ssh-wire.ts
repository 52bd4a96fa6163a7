/** The pieces of OpenSSH's wire format: a `string` is a big-endian length, then its bytes. */

export function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

export const sshStrings = (...values: (string | Uint8Array)[]): Buffer =>
  Buffer.concat(values.map((value) => Buffer.from(value)).flatMap((bytes) => [uint32(bytes.length), bytes]));

/** Reads fields in order, and throws where they run short or leave bytes over. */
export class SshReader {
  #rest: Buffer;

  constructor(bytes: Buffer) {
    this.#rest = bytes;
  }

  take(length: number): Buffer {
    if (length > this.#rest.length) throw new RangeError("it ends too early");
    const taken = this.#rest.subarray(0, length);
    this.#rest = this.#rest.subarray(length);
    return taken;
  }

  uint32(): number {
    return this.take(4).readUInt32BE();
  }

  string(): Buffer {
    return this.take(this.uint32());
  }

  text(): string {
    return this.string().toString();
  }

  /** A number that is not negative, as exactly `size` big-endian bytes. */
  mpint(size: number): Buffer {
    const bytes = this.string();
    const digits = bytes[0] === 0 ? bytes.subarray(1) : bytes;
    if ((bytes[0] ?? 0) > 0x7f || digits.length > size)
      throw new RangeError("it holds a number out of range");
    return Buffer.concat([Buffer.alloc(size - digits.length), digits]);
  }

  end(): void {
    if (this.#rest.length > 0) throw new RangeError("it has bytes left over");
  }
}
