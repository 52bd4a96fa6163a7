import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { dirname, join } from "node:path";
import { connect as connectTls } from "node:tls";
import { beforeAll, describe, expect, test } from "vitest";
import { dial } from "../../../src/lib/net/dial.ts";
import { scratchFolder } from "../../support/command.js";
import { startEgressPlane } from "../../support/egress.js";
import { addGatedService, approve, firstWaiting } from "../../support/gates.js";
import { describeWithPrograms } from "../../support/programs.js";
import { run, startFetcher, urlOf } from "../../support/run.js";

let plane;
let books;

beforeAll(async () => {
  plane = await startEgressPlane();
  books = await addGatedService(plane, { rule: { wait: "1m" } });
});

describe("the port for Java, where there is no sandbox", () => {
  let fetcher;
  let port;
  let keyStore;
  let identity;

  beforeAll(async () => {
    fetcher = await startFetcher(plane, books, { flags: ["--direct", "127.0.0.1", "--no-sandbox"] });
    const property = (name) => fetcher.env.JAVA_TOOL_OPTIONS.match(`${name}=(\\S+)`)[1];
    [port, keyStore] = [property("https.proxyPort"), property("keyStore")];
    const words = [
      "pkcs12",
      "-nodes",
      "-nomacver",
      "-in",
      keyStore,
      "-passin",
      `pass:${property("keyStorePassword")}`,
    ];
    const pem = execFileSync("openssl", words, { stdio: "pipe" });
    identity = { key: pem, cert: pem };
    return () => fetcher.end();
  });

  /** All that comes back for a request, until the connection closes. */
  async function exchange(socket, requestLine = "GET /") {
    let received = "";
    socket.on("data", (chunk) => (received += chunk)).on("error", () => {});
    socket.resume().write(`${requestLine} HTTP/1.1\r\nHost: ${books.host}\r\nConnection: close\r\n\r\n`);
    await new Promise((resolve) => socket.once("close", resolve));
    return received;
  }
  const tunnel = () => dial(books.host, books.upstream.port, new URL(`http://127.0.0.1:${port}`));
  const secured = async (options) =>
    connectTls({
      socket: await tunnel(),
      servername: books.host,
      ca: readFileSync(fetcher.env.NODE_EXTRA_CA_CERTS),
      ...options,
    });

  test("serves only a client that holds the run's certificate", async () => {
    const before = books.upstream.calls.length;
    expect(await exchange(await secured())).toBe("");
    expect(await exchange(await secured(plane.authority.issue()))).toBe("");
    expect(await exchange(await tunnel())).not.toContain("HTTP");
    for (const line of [`GET ${urlOf(books)}`, `CONNECT 127.0.0.1:${books.upstream.port}`])
      expect(await exchange(connect(port, "127.0.0.1"), line)).toMatch(/^HTTP\/1.1 407/);
    expect(books.upstream.calls).toHaveLength(before);

    const socket = await secured(identity);
    const ticket = once(socket, "session");
    expect(await exchange(socket)).toMatch(/^HTTP\/1.1 200/);
    const [session] = await ticket;
    expect(await exchange(await secured({ ...identity, session }))).toMatch(/^HTTP\/1.1 200/);
  });

  test("its key is closed to other accounts, and the options that Java prints hold no secret", () => {
    const { WGETRC, JAVA_TOOL_OPTIONS, HTTPS_PROXY, OUTTURN_TURN_TOKEN } = fetcher.env;
    for (const file of [dirname(keyStore), keyStore, WGETRC]) expect(statSync(file).mode & 0o77).toBe(0);
    for (const secret of [new URL(HTTPS_PROXY).password, OUTTURN_TURN_TOKEN])
      expect(JAVA_TOOL_OPTIONS).not.toContain(secret);
  });
});

describeWithPrograms(["curl"], "the proxy passes on", () => {
  /** Runs curl, approves its one write, and gives what the host got. */
  async function approvedCall(words, cwd) {
    const before = books.upstream.calls.length;
    const running = run(plane, books, ["curl", "-fsSv", ...words], { cwd });
    await approve(plane.ops, (await firstWaiting(plane.ops, books)).id);
    const { status, stderr } = await running;
    expect(status, stderr).toBe(0);
    expect(books.upstream.calls).toHaveLength(before + 1);
    return { ...books.upstream.calls.at(-1), log: stderr };
  }

  test("a large chunked upload that waits for 100 Continue", async () => {
    const [cwd, bytes] = [scratchFolder(), randomBytes(9_000_000)];
    writeFileSync(join(cwd, "data"), bytes);
    const chunked = [
      "-H",
      "Transfer-Encoding: chunked",
      "-H",
      "Expect: 100-continue",
      "--expect100-timeout",
      "600",
    ];
    const { body, log } = await approvedCall([...chunked, "-T", "data", urlOf(books, "/files/data")], cwd);
    expect(body.equals(bytes)).toBe(true);
    expect(log.match(/< HTTP\/1.1 100/g)).toHaveLength(1);
  });

  test("a GET with a body", async () => {
    const query = ["-X", "GET", "--json", '{"size":1}', urlOf(books, "/logs/_search")];
    const { method, body } = await approvedCall(query);
    expect([method, body.toString()]).toEqual(["GET", '{"size":1}']);
  });

  test("an offer to upgrade, which is dropped, and the 426 for a WebSocket", async () => {
    const plain = await plane.addService({ rule: { http: true } });
    const script = `curl -s -o /dev/null -w "%{http_code} " --http2 "$0"
      curl -s -o /dev/null -w "%{http_code}" -H "Connection: Upgrade" -H "Upgrade: websocket" "$0"`;
    const { stdout } = await run(plane, plain, ["sh", "-c", script, urlOf(plain).replace("https", "http")]);
    expect(stdout).toBe("200 426");
    expect(plain.upstream.calls.map(({ headers }) => headers.upgrade)).toEqual([undefined]);
  });
});
