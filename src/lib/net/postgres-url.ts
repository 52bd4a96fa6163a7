import { messageOf, Refusal, systemCodeOf } from "../base/errors.ts";
import { isLoopbackHost } from "../protocol/model/loopback.ts";

/** A socket's folder, or no host at all. */
const UNIX_SOCKET = /^(\/|%2f|$)/i;

/** A database's address. It may hold a password, so no message repeats it. */
export class PostgresUrl {
  /** Its port, if the database is on this machine. */
  readonly localPort: number | undefined;
  readonly #url: URL;

  constructor(text: string) {
    const url = /[\r\n]/.test(text.trim()) ? null : URL.parse(text.trim());
    // A stray / or # in a password would turn part of it into a host or a name, which errors do show.
    if (!url || !/^postgres(ql)?:$/.test(url.protocol) || url.hash || !/^\/[^/@]+$/.test(url.pathname)) {
      throw new Refusal(
        "invalid_input",
        "A database's URL looks like postgres://USER:PASSWORD@HOST:5432/NAME, on one line. " +
          "Percent-encode any @, /, ? or # in the password.",
      );
    }
    const host = url.searchParams.get("host") ?? url.hostname;
    const local = isLoopbackHost(host) || UNIX_SOCKET.test(host);
    if (!local && !url.searchParams.has("sslmode")) url.searchParams.set("sslmode", "verify-full");
    this.localPort = local ? Number(url.searchParams.get("port") ?? (url.port || 5432)) : undefined;
    this.#url = url;
  }

  /** For the driver and for the private file that keeps it. */
  reveal(): string {
    return this.#url.href;
  }

  /** What went wrong, with no password in it. */
  describe(error: unknown): string {
    const { password, searchParams } = this.#url;
    const secrets = [password, new URLSearchParams(`p=${password}`).get("p"), searchParams.get("password")];
    let text = messageOf(error) || (systemCodeOf(error) ?? "no reason was given");
    for (const secret of secrets) if (secret) text = text.replaceAll(secret, "«redacted»");
    return text;
  }
}
