import { createHmac, hkdfSync, type KeyObject } from "node:crypto";

/** A value this short cannot be a session, unless its name says so. */
const MAX_HARMLESS_LENGTH = 10;
const SESSION_NAME = /sess|auth|token|sid|jwt|login|key|secret|pass|user|remember/i;

/** Starts the name of the cookie that vouches for another. */
const VOUCHER_PREFIX = "outturn.";

function splitPair(pair: string): [name: string, value: string] {
  const at = pair.indexOf("=");
  return [pair.slice(0, Math.max(at, 0)).trim(), pair.slice(at + 1).trim()];
}

const isHarmless = (name: string, value: string): boolean =>
  value.length <= MAX_HARMLESS_LENGTH && !SESSION_NAME.test(name);

/**
 * Tells the cookies that a host set through the gateway from an agent's own credentials. Each is handed out
 * with a second cookie that holds its MAC, so the gateway keeps no cookie jar.
 */
export class Cookies {
  readonly #key: Buffer;

  constructor(planeKey: KeyObject) {
    const secret = planeKey.export({ type: "pkcs8", format: "der" });
    this.#key = Buffer.from(hkdfSync("sha256", secret, "", "outturn cookie voucher", 32));
  }

  /** The `Set-Cookie` lines for the agent. A session that an attached credential earned is left out. */
  forAgent(lines: string[], host: string, hasCredential: boolean): string[] {
    return lines.flatMap((line) => {
      const [pair = ""] = line.split(";", 1);
      const [name, value] = splitPair(pair);
      if (isHarmless(name, value)) return [line];
      if (hasCredential) return [];
      const attributes = line.slice(pair.length);
      const domain = /;\s*domain\s*=\s*\.?([^;\s]+)/i.exec(attributes)?.[1]?.toLowerCase() ?? host;
      if (!`.${host}`.endsWith(`.${domain}`)) return [line];
      return [line, `${VOUCHER_PREFIX}${name}=${this.#mac(domain, name, value)}${attributes}`];
    });
  }

  /** A `Cookie` header without its vouchers, and whether every cookie in it is harmless or vouched for. */
  forHost(header: string, host: string): { header: string; isKnown: boolean } {
    const { vouchers = [], cookies = [] } = Object.groupBy(header.split(";"), (pair) =>
      pair.trimStart().startsWith(VOUCHER_PREFIX) ? "vouchers" : "cookies",
    );
    const macs = new Set(vouchers.map((pair) => splitPair(pair)[1]));
    const domains = host.split(".").map((_label, index, labels) => labels.slice(index).join("."));
    const isKnown = cookies
      .map(splitPair)
      .every(
        ([name, value]) =>
          isHarmless(name, value) ||
          (macs.size > 0 && domains.some((domain) => macs.has(this.#mac(domain, name, value)))),
      );
    return { header: cookies.join(";").trim(), isKnown };
  }

  #mac(domain: string, name: string, value: string): string {
    return createHmac("sha256", this.#key)
      .update(JSON.stringify([domain, name, value]))
      .digest("base64url");
  }
}
