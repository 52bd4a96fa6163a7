import { spawnSync } from "node:child_process";
import { createPrivateKey } from "node:crypto";
import { writeFileSync } from "node:fs";
import { beforeAll, describe, expect, test } from "vitest";
import { PostgresUrl } from "../../src/lib/net/postgres-url.ts";
import { openPool } from "../../src/lib/store/postgres-pool.ts";
import { atEnd, outturn, scratchFolder } from "../support/command.js";
import { newPath } from "../support/host.js";
import { newKey } from "../support/person.js";
import { freePort, hasPostgres, newDatabase, query, startPostgres } from "../support/postgres.js";
import { createAuthority } from "../support/tls.js";

const HOW =
  "select case when ssl then 'tls' else 'plain' end as how from pg_stat_ssl where pid = pg_backend_pid()";

/** "tls" or "plain", as the server sees the connection, or why there is none. */
async function howOf(pool) {
  try {
    const client = await pool.connect();
    return (await client.query(HOW).finally(() => client.release(true))).rows[0].how;
  } catch (error) {
    return error.message;
  }
}

const poolAt = (url) => openPool(new PostgresUrl(url), { max: 1 });
const connect = (url) => howOf(poolAt(url));

function psql(url) {
  const env = { PATH: process.env.PATH, HOME: scratchFolder() };
  const { stdout, stderr } = spawnSync("psql", ["-XwAtc", HOW, url], { env, encoding: "utf8" });
  return stdout.trim() || stderr;
}

function fileOf(text) {
  const path = newPath();
  writeFileSync(path, text, { mode: 0o600 });
  return path;
}

describe.skipIf(!hasPostgres)("connections to PostgreSQL", () => {
  let authority, stranger, server, plain;
  /** The certificate names 127.0.0.1, and not localhost. */
  const at = (parameters, host = "127.0.0.1") => `${server.url.replace("127.0.0.1", host)}?${parameters}`;

  beforeAll(async () => {
    [authority, stranger] = [createAuthority(), createAuthority()];
    const rules = [
      "local all all scram-sha-256",
      'hostssl all "Test server" 127.0.0.1/32 cert',
      "host all outturn 127.0.0.1/32 scram-sha-256",
    ];
    server = await startPostgres({
      files: { ...authority.issue(["127.0.0.1"]), ca: authority.ca, hba: rules.join("\n") },
      settings: {
        ssl: "on",
        ssl_cert_file: "../cert",
        ssl_key_file: "../key",
        ssl_ca_file: "../ca",
        hba_file: "hba",
        unix_socket_directories: "..",
      },
    });
    plain = await startPostgres();
    for (const each of [authority, stranger, server, plain]) atEnd(each.remove);
  });

  /** With the right certificate, one for another name, one of another authority, an unknown one, and no TLS. */
  const outcomesOf = (mode) =>
    Promise.all(
      [
        at(`${mode}&sslrootcert=${authority.caFile}`),
        at(`${mode}&sslrootcert=${authority.caFile}`, "localhost"),
        at(`${mode}&sslrootcert=${stranger.caFile}`),
        at(mode),
        `${plain.url}?${mode}`,
      ].map(connect),
    );
  const [NAME, AUTHORITY, NO_TLS] = [/does not match/, /sslrootcert=FILE/, /does not support SSL/].map(
    (text) => expect.stringMatching(text),
  );

  test.each([
    ["sslmode=disable", ["plain", "plain", "plain", "plain", "plain"]],
    ["sslmode=no-verify", ["tls", "tls", "tls", "tls", NO_TLS]],
    ...["allow", "prefer", "require", "verify-ca", "verify-full"].map((mode) => [
      `sslmode=${mode}`,
      ["tls", NAME, AUTHORITY, AUTHORITY, NO_TLS],
    ]),
    ["application_name=no-sslmode", ["tls", NAME, AUTHORITY, "plain", "plain"]],
    ["sslmode=prefer&uselibpqcompat=true", ["tls", "tls", "tls", "tls", NO_TLS]],
    ["sslmode=require&uselibpqcompat=true", ["tls", "tls", AUTHORITY, "tls", NO_TLS]],
  ])("%s", async (mode, outcomes) => {
    expect(await outcomesOf(mode)).toEqual(outcomes);
  });

  test("sockets, lists of hosts and client certificates connect as they do in psql", async () => {
    const { password, port, folder } = server;
    const [user, closed] = [`outturn:${password}`, await freePort()];
    const verified = `sslmode=verify-full&sslrootcert=${authority.caFile}`;
    await query(server.url, 'create role "Test server" login');
    const { cert, key } = authority.issue();
    const locked = createPrivateKey(key).export({
      type: "pkcs8",
      format: "pem",
      cipher: "aes-256-cbc",
      passphrase: "open sesame",
    });
    const byCertificate = `Test%20server@127.0.0.1:${port}/postgres?${verified}&sslcert=${fileOf(cert)}`;
    for (const [rest, how] of [
      [`${user}@${encodeURIComponent(folder)}:${port}/postgres`, "plain"],
      [`${user}@/postgres?host=${folder}&port=${port}&sslmode=require`, "plain"],
      [`?dbname=postgres&user=outturn&password=${password}&host=${folder}&port=${port}`, "plain"],
      [
        `${user}@127.0.0.1:${closed},127.0.0.1:${port}/postgres?${verified}&target_session_attrs=read-write`,
        "tls",
      ],
      [`${user}@/postgres?host=${scratchFolder()},127.0.0.1&port=${port}&${verified}`, "tls"],
      [`${user}@127.0.0.1:${port}/postgres?${verified}&channel_binding=require`, "tls"],
      [`${byCertificate}&sslkey=${fileOf(key)}`, "tls"],
      [`${byCertificate}&sslkey=${fileOf(locked)}&sslpassword=open%20sesame`, "tls"],
    ]) {
      const url = `postgresql://${rest}`;
      expect([await connect(url), psql(url)], rest).toEqual([how, how]);
    }
    expect(await connect(`postgres://Test%20server@127.0.0.1:${port}/postgres?${verified}`)).toContain(
      "requires a valid client certificate",
    );
  });

  test("a certificate file that is missing or replaced needs no restart", async () => {
    const file = newPath();
    const pool = poolAt(at(`sslrootcert=${file}`));
    expect(await howOf(pool)).toContain(file);
    writeFileSync(file, stranger.ca);
    expect(await howOf(pool)).toEqual(AUTHORITY);
    writeFileSync(file, authority.ca);
    expect(await howOf(pool)).toBe("tls");
  });

  test("sslrootcert=system trusts what the system does, and nothing else", async () => {
    const database = `${await newDatabase(server.url)}?sslrootcert=system`;
    const words = ["init", "--name", "ops", "--founder-key", newKey().line, "--database", database];
    const init = (env) =>
      outturn([...words, "--port", "0", "--gateway-port", "0", "--no-start", "--data", newPath(), "--json"], {
        env: { OUTTURN_HOME: scratchFolder(), ...env },
      });
    const refused = await init({ SSL_CERT_FILE: stranger.caFile, NODE_EXTRA_CA_CERTS: authority.caFile });
    expect(refused.json.error.message).toEqual(AUTHORITY);
    expect(await init({ SSL_CERT_FILE: authority.caFile })).toMatchObject({ status: 0 });
  });
});
