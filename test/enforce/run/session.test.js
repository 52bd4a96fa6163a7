import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { request } from "node:http";
import { connect } from "node:net";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream";
import { createServer } from "node:tls";
import { beforeAll, describe, expect, test } from "vitest";
import { atEnd, eventually, scratchFolder, startOutturn } from "../../support/command.js";
import { entriesOf, SECRET, startEgressPlane } from "../../support/egress.js";
import { addGatedService, approve, firstWaiting, waitingFrom } from "../../support/gates.js";
import { codeOf, http } from "../../support/plane.js";
import { keyOf, node, run, startFetcher, urlOf, wordsFor } from "../../support/run.js";
import { openTerminal } from "../../support/terminal.js";
import { startProxy, startUpstream } from "../../support/upstream.js";

let plane;
let books;

beforeAll(async () => {
  plane = await startEgressPlane();
  books = await addGatedService(plane);
});

const refusalOf = async (fetching) => (await fetching).headers?.["outturn-refusal"];

const charge = (customer) => ({
  method: "POST",
  headers: { "content-type": "application/json" },
  body: JSON.stringify({ customer, amount: 5 }),
});

const UNCONFINED = { flags: ["--no-sandbox"] };

describe("one run with no sandbox", () => {
  let program;

  beforeAll(async () => {
    program = await startFetcher(plane, books, {
      ...UNCONFINED,
      env: {
        OUTTURN_TOKEN: plane.ops.token,
        COPIED: `Bearer ${plane.ops.token}`,
        KEPT: "yes",
        NODE_OPTIONS: "--no-deprecation",
      },
    });
  });

  test("its command has the turn token, and no other token or private key", () => {
    const { env } = program;
    expect(Object.keys(env).filter((name) => env[name].includes("eyJ"))).toEqual(["OUTTURN_TURN_TOKEN"]);
    expect(env).toMatchObject({ KEPT: "yes", OUTTURN_GATEWAY_URL: plane.gatewayUrl });
    expect(env.NODE_OPTIONS).toMatch(/ --no-deprecation$/);
    const folder = dirname(env.SSL_CERT_FILE);
    for (const file of readdirSync(folder))
      expect(readFileSync(join(folder, file), "utf8")).not.toContain("PRIVATE");
  });

  test("its proxy serves nobody without the password", async () => {
    const { origin } = new URL(program.env.HTTPS_PROXY);
    const headers = { "proxy-authorization": `Basic ${btoa(`outturn:${"0".repeat(48)}`)}` };
    expect((await http(origin, urlOf(books))).status).toBe(407);
    const path = `${books.host}:${books.upstream.port}`;
    const [reply, socket] = await once(
      request(origin, { method: "CONNECT", path, headers }).end(),
      "connect",
    );
    socket.destroy();
    expect([reply.statusCode, books.upstream.calls]).toEqual([407, []]);
  });

  test("a write asks, and the identical call goes through once after the yes", async () => {
    const post = () => program.fetch(urlOf(books, "/charges"), charge("c1"));
    const first = await post();
    expect([first.status, books.upstream.calls]).toEqual([428, []]);
    await approve(plane.ops, JSON.parse(first.text).approval);
    expect([(await post()).status, (await post()).status]).toEqual([200, 428]);
    expect(books.upstream.calls).toMatchObject([
      { method: "POST", headers: { authorization: `Bearer ${SECRET}` } },
    ]);
  });

  test("a key of the command's own is refused, unless the rule passes it through", async () => {
    const own = { headers: { authorization: "Bearer its-own" } };
    expect(await refusalOf(program.fetch(urlOf(books), own))).toBe("credential_header_refused");
    const open = await plane.addService({
      agent: books.agent,
      credential: null,
      rule: { passthrough_auth: true },
    });
    expect((await program.fetch(urlOf(open), own)).status).toBe(200);
    expect(open.upstream.calls).toMatchObject([own]);
  });

  test("while the plane is down its calls fail and say how to start it, and afterwards they work", async () => {
    await plane.stop();
    const reply = await program.fetch(urlOf(books)).finally(plane.start);
    expect(reply).toMatchObject({ status: 503, text: expect.stringContaining("outturn plane start") });
    expect((await program.fetch(urlOf(books))).status).toBe(200);
  });

  test("when the command ends, so do its session and its files", async () => {
    expect((await program.end()).status).toBe(0);
    expect(await codeOf(books.call("/", { token: program.env.OUTTURN_TURN_TOKEN }))).toBe("turn_ended");
    expect(existsSync(dirname(program.env.SSL_CERT_FILE))).toBe(false);
  });
});

test("a freeze cuts a stream in the tunnel, refuses the next call, and starts no new command", async () => {
  const feed = await plane.addService({ handler: (_, response) => response.write("more to come\n") });
  const program = await startFetcher(plane, feed, UNCONFINED);
  const streaming = program.fetch(urlOf(feed));
  await eventually(() => expect(feed.upstream.calls).toHaveLength(1));
  await plane.ops.freeze({ scope: "agent", scope_id: feed.agent.id });
  expect(await streaming).toEqual({ failed: "UND_ERR_SOCKET" });
  expect(await refusalOf(program.fetch(urlOf(feed)))).toBe("frozen");
  expect(await run(plane, feed, ["echo", "started"])).toMatchObject({ status: 3, stdout: "" });
  expect(feed.upstream.calls).toHaveLength(1);
  await program.end();
});

test("a write whose command has gone spends no yes", async () => {
  const slow = await addGatedService(plane, { rule: { wait: "1m" } });
  const program = await startFetcher(plane, slow);
  program.fetch(urlOf(slow, "/charges"), charge("c2")).catch(() => {});
  const { id } = await firstWaiting(plane.ops, slow);
  program.child.kill("SIGTERM");
  await program.finished;
  await approve(plane.ops, id).catch(() => {});
  expect([await waitingFrom(plane.ops, slow), slow.upstream.calls]).toEqual([[], []]);
});

test("a direct host is reached through the proxy that run itself was given", async () => {
  const [outer, site] = [
    await startProxy(),
    await startUpstream({ tls: plane.authority.issue(["www.site.test"]) }),
  ];
  atEnd(outer.close);
  atEnd(site.close);
  const env = { HTTPS_PROXY: outer.url, NODE_EXTRA_CA_CERTS: plane.authority.caFile };
  const program = await startFetcher(plane, books, { flags: ["--direct", "site.test"], env });
  expect((await program.fetch(`https://www.site.test:${site.port}/`)).status).toBe(200);
  expect(await refusalOf(program.fetch(`https://www.othersite.test:${site.port}/`))).toBe("egress_denied");
  expect(outer.calls.map(({ target }) => target)).toEqual([`www.site.test:${site.port}`]);
  await program.end();
});

test("the gateway may be behind TLS, and its certificate is checked", async () => {
  const front = createServer(plane.authority.issue(), (socket) =>
    pipeline(socket, connect(new URL(plane.gatewayUrl).port, "127.0.0.1"), socket, () => {}),
  );
  await once(front.listen(0, "127.0.0.1"), "listening");
  atEnd(() => void front.close());
  const env = { OUTTURN_GATEWAY_URL: `https://127.0.0.1:${front.address().port}` };
  expect(await run(plane, books, ["echo", "started"], { env })).toMatchObject({ status: 5, stdout: "" });
  const program = await startFetcher(plane, books, {
    env: { ...env, OUTTURN_CA_FILE: plane.authority.caFile },
  });
  expect((await program.fetch(urlOf(books))).status).toBe(200);
  const headers = { authorization: `Bearer ${program.env.OUTTURN_TURN_TOKEN}` };
  for (const gateway of [program.env.OUTTURN_GATEWAY_URL, env.OUTTURN_GATEWAY_URL])
    expect((await program.fetch(gateway + books.prefix, { headers })).status).toBe(200);
  await program.end();
});

describe.each([[[]], [["--no-sandbox"]]])("the command's own ends, with the flags %j", (flags) => {
  const words = (script) => wordsFor(books, node(script), flags);
  const place = () => ({ env: keyOf(plane, books), cwd: scratchFolder() });

  test("its input, output, arguments and status pass through", async () => {
    const command = ["sh", "-c", 'cat; echo "$@" >&2; exit 42', "sh", "--json", "--help", "--", "a b"];
    const result = await run(plane, books, command, { input: "typed", flags });
    expect(result).toMatchObject({ status: 42, stdout: "typed", stderr: "--json --help -- a b\n" });
  });

  test("signals reach it, and run dies of the one that it died of", async () => {
    const script =
      'process.on("SIGINT", () => console.log("caught")); console.log("ready"); setInterval(() => {}, 1e3)';
    const { child, finished } = startOutturn(words(script), place());
    let seen = "";
    child.stdout.on("data", (part) => (seen += part));
    await eventually(() => expect(seen).toBe("ready\n"));
    child.kill("SIGINT");
    await eventually(() => expect(seen).toBe("ready\ncaught\n"));
    child.kill("SIGTERM");
    await finished;
    expect(child.signalCode).toBe("SIGTERM");
  });

  test("at a terminal it has the terminal, and one Ctrl-C or one kill is one interrupt", async () => {
    const script = `let count = 0;
      process.on("SIGINT", () => console.log("interrupt " + ++count));
      process.stdin.on("data", () => fetch("http://no-rule.test").then(() => console.log("heard back")));
      process.on("SIGTERM", () => setImmediate(() => process.exit(count)));
      console.log("terminal:", String(process.stdin.isTTY)); setInterval(() => {}, 1e3)`;
    const terminal = openTerminal(words(script), place());
    await terminal.sees("terminal: true");
    terminal.type("\x03");
    await terminal.sees("interrupt 1");
    // A refused call is a round trip through run, which has by then dealt with the Ctrl-C.
    terminal.type("\r");
    await terminal.sees("heard back");
    terminal.pty.kill("SIGINT");
    await terminal.sees("interrupt 2");
    terminal.pty.kill("SIGTERM");
    expect(await terminal.exited).toBe(2);
  });

  test("one that is not there is status 127, and leaves nothing behind", async () => {
    const TMPDIR = scratchFolder();
    const { status, stderr } = await run(plane, books, ["no-such-program"], { env: { TMPDIR }, flags });
    expect([status, readdirSync(TMPDIR)]).toEqual([127, []]);
    expect(stderr).toContain("cannot start no-such-program");
    expect((await entriesOf(plane)).findLast(({ type }) => type.startsWith("session.")).type).toBe(
      "session.end",
    );
  });
});

describe("wrong usage", () => {
  test.each([
    [["--env", "KEY=secret"], ["true"], "and no value"],
    [["--read", "no-such-folder"], ["true"], "does not exist"],
    [[], [], "Give the command"],
    [["--placeholder", "KEY=secret"], ["true"], "and no value"],
    [["--placeholder", "HTTPS_PROXY"], ["true"], "cannot be a placeholder"],
    [["--direct", "*"], ["true"], "--direct takes HOST"],
  ])("starts nothing: %j %j", async (flags, command, message) => {
    const before = (await entriesOf(plane)).length;
    expect(await run(plane, books, command, { flags })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(message),
    });
    expect(await entriesOf(plane)).toHaveLength(before);
  });
});

test("the lease is kept past its first end, and its loss is told", async () => {
  await plane.ops.change("setting.set", { key: "turn_ttl", value: "3s" });
  const program = await startFetcher(plane, books, UNCONFINED);
  let said = "";
  program.child.stderr.on("data", (part) => (said += part));
  const [{ id, started_at }] = (await plane.ops.call("GET /v1/sessions")).items;
  await eventually(() => expect(Date.now()).toBeGreaterThan(Date.parse(started_at) + 3000));
  expect((await program.fetch(urlOf(books))).status).toBe(200);
  await plane.ops.call("POST /v1/sessions/{id}/end", { params: { id } });
  await eventually(() => expect(said).toContain("session is over"));
  expect(await refusalOf(program.fetch(urlOf(books)))).toBe("turn_ended");
  await program.end();
});
