// Reads a URL as libpq does. `URL` and the driver's parser take neither several hosts nor a user with no host.
import { unescape as percentDecode } from "node:querystring";
import { messageOf, Refusal, systemCodeOf } from "../base/errors.ts";
import { isLoopbackHost } from "../protocol/model/loopback.ts";

/** A stray /, ? or # in a password must not match: part of it would be a host or a name, which errors show. */
const SHAPE =
  /^postgres(?:ql)?:\/\/(?:(?<user>[^:/?#]*)(?::(?<password>[^/?#]*))?@)?(?<hosts>[^/?#@]*)(?:\/(?<dbname>[^/?#@]*))?(?:\?(?<query>[^#]*))?$/i;
const HOST_AND_PORT = /^(?:\[(?<address>[^\]]+)\]|(?<name>[^:[\]]*))(?::(?<port>\d*))?$/;

/** Where a URL with no host leads: to the socket that psql uses on Linux, or else to loopback. */
const DEFAULT_HOSTS = ["/var/run/postgresql", "localhost"];
const DEFAULT_PORT = 5432;

/** How much of a server's certificate is checked. With "off" there is no TLS. */
export type TlsCheck = "off" | "nothing" | "authority" | "authority and name";

/** Stricter than libpq, whose middle modes would give the password to whoever answers. */
const SSL_MODES = new Map<string, TlsCheck>([
  ["disable", "off"],
  ["no-verify", "nothing"],
  ["allow", "authority and name"],
  ["prefer", "authority and name"],
  ["require", "authority and name"],
  ["verify-ca", "authority and name"],
  ["verify-full", "authority and name"],
]);

/** To ignore one of these would lead to another server, or drop a check that was asked for. */
const UNSUPPORTED = ["hostaddr", "service", "require_auth", "requirepeer", "sslcrldir"];

/** Those that a primary satisfies. */
const TARGETS = ["any", "read-write", "primary"];

type Parameters = Readonly<Record<string, string | undefined>>;

export interface PostgresHost {
  /** A name, an address, or the folder of a socket. */
  host: string;
  port: number;
  tls: TlsCheck;
}

const invalid = (message: string) => new Refusal("invalid_input", message);

const misshapen = () =>
  invalid(
    "A database's URL looks like postgres://USER:PASSWORD@HOST:5432/NAME, on one line. " +
      "Percent-encode any @, /, ? or # in the password.",
  );

const isSocket = (host: string) => host.startsWith("/");

/** By libpq's names. What follows the ? wins over what precedes it. */
function parametersOf(text: string): Parameters {
  const parts = /[\r\n]/.test(text) ? undefined : SHAPE.exec(text)?.groups;
  if (!parts) throw misshapen();
  const { user, password, dbname, hosts = "", query } = parts;
  const places = hosts.split(",").map((place) => HOST_AND_PORT.exec(place)?.groups);
  if (!places.every((place) => place !== undefined)) throw misshapen();
  const host = places.map(({ address, name }) => address ?? name).join();
  const port = places.map((place) => place.port).join();
  const before = Object.entries({ user, password, dbname, host, port });
  const all = [
    ...before.map(([name, value]) => [name, percentDecode(value ?? "")]),
    ...new URLSearchParams(query),
  ];
  return Object.fromEntries(all.filter(([, value]) => value !== ""));
}

function checkParameters(parameters: Parameters): void {
  const { dbname, gssencmode, target_session_attrs = "primary" } = parameters;
  if (dbname === undefined) throw misshapen();
  const unsupported = gssencmode === "require" ? "gssencmode" : UNSUPPORTED.find((name) => parameters[name]);
  if (unsupported)
    throw invalid(`Outturn does not support ${unsupported}. Take it out of the database's URL.`);
  if (!TARGETS.includes(target_session_attrs))
    throw invalid("Outturn always needs the primary. Take target_session_attrs out of the database's URL.");
}

function defaultSslMode(host: string, parameters: Parameters): string {
  const { ssl = "0", sslrootcert, sslcert, sslkey, sslnegotiation } = parameters;
  const asksForTls = ssl !== "0" || sslrootcert || sslcert || sslkey || sslnegotiation === "direct";
  return asksForTls || !isLoopbackHost(host) ? "verify-full" : process.env.PGSSLMODE || "disable";
}

function tlsCheckFor(host: string, parameters: Parameters): TlsCheck {
  const { sslmode = defaultSslMode(host, parameters), sslrootcert, uselibpqcompat } = parameters;
  let check = SSL_MODES.get(sslmode);
  if (!check) throw invalid(`The database's sslmode must be one of ${[...SSL_MODES.keys()].join(", ")}.`);
  // The driver's own switch, which asks for the weaker meanings.
  if (uselibpqcompat === "true" && ["prefer", "require", "verify-ca"].includes(sslmode)) {
    if (sslmode === "verify-ca" && !sslrootcert)
      throw invalid("With uselibpqcompat, sslmode=verify-ca needs sslrootcert=FILE in the database's URL.");
    check = sslrootcert && sslmode !== "prefer" ? "authority" : "nothing";
  }
  if (sslrootcert === "system" && check !== "authority and name")
    throw invalid("With sslrootcert=system, the database's URL needs sslmode=verify-full.");
  // PostgreSQL has no TLS on a socket.
  return isSocket(host) ? "off" : check;
}

function hostsOf(parameters: Parameters): PostgresHost[] {
  const names = (parameters.host ?? process.env.PGHOST ?? "").split(",");
  const ports = (parameters.port ?? process.env.PGPORT ?? "").split(",");
  if (ports.length !== 1 && ports.length !== names.length)
    throw invalid("The database's URL needs one port for all its hosts, or one for each.");
  return names.flatMap((name, index) => {
    const port = Number((ports[index] ?? ports[0]) || DEFAULT_PORT);
    if (!Number.isInteger(port) || port < 1 || port > 65535) throw misshapen();
    return (name ? [name] : DEFAULT_HOSTS).map((host) => ({
      host,
      port,
      tls: tlsCheckFor(host, parameters),
    }));
  });
}

/** A database's address. It may hold a password, so no message repeats it. */
export class PostgresUrl {
  /** In the order in which to try them. */
  readonly hosts: readonly PostgresHost[];
  readonly #text: string;
  readonly #parameters: Parameters;

  constructor(text: string) {
    this.#text = text.trim();
    this.#parameters = parametersOf(this.#text);
    checkParameters(this.#parameters);
    this.hosts = hostsOf(this.#parameters);
  }

  /** The ports of those hosts that are this machine. */
  get localPorts(): number[] {
    return this.hosts.filter(({ host }) => isLoopbackHost(host) || isSocket(host)).map(({ port }) => port);
  }

  /** For the private file that keeps it. */
  reveal(): string {
    return this.#text;
  }

  /** For the driver. */
  revealParameters(): Parameters {
    return this.#parameters;
  }

  /** What went wrong, with no password in it. */
  describe(error: unknown): string {
    const { password, sslpassword } = this.#parameters;
    const secrets = [SHAPE.exec(this.#text)?.groups?.password, password, sslpassword];
    let text = messageOf(error) || (systemCodeOf(error) ?? "no reason was given");
    for (const secret of secrets) if (secret) text = text.replaceAll(secret, "«redacted»");
    return text;
  }
}
