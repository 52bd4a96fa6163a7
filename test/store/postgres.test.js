import { once } from "node:events";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { ApiClient } from "../../src/lib/client/api-client.ts";
import { atEnd, eventually, outturn, scratchFolder } from "../support/command.js";
import { EXCHANGE, postForm, prepareDelegation } from "../support/delegation.js";
import { backUp, entries, newPath, serve } from "../support/host.js";
import { newKey } from "../support/person.js";
import { codeOf, http, startPlane } from "../support/plane.js";
import { freePort, hasPostgres, newDatabase, query, startPostgres } from "../support/postgres.js";

let server;

const planeOnPostgres = async () => startPlane({ database: await newDatabase(server.url) });

async function addInstance(plane, role) {
  const ports = {
    port: role === "gateway" ? new URL(plane.url).port : await freePort(),
    "gateway-port": await freePort(),
  };
  const words = Object.entries({ ...ports, data: plane.data, out: newPath(), ...(role && { role }) });
  const added = await plane.ops.json([
    "plane",
    "add-instance",
    ...words.flatMap(([flag, value]) => [`--${flag}`, String(value)]),
  ]);
  await serve(added.data);
  return { ...added, port: ports.port, as: ({ token }) => new ApiClient({ url: added.url, token }) };
}

describe.skipIf(!hasPostgres)("on PostgreSQL", () => {
  beforeAll(async () => {
    server = await startPostgres();
    atEnd(server.remove);
  });

  test("queries that a transaction asks at once reach the client one at a time", async () => {
    const { store } = await planeOnPostgres();
    const warnings = [];
    const note = ({ message }) => warnings.push(message);
    process.on("warning", note);
    const found = await store.write((tx) =>
      Promise.all([1, 2, 3].map(() => tx.db.selectFrom("people").select("name").execute())),
    );
    process.off("warning", note);
    expect([found.flat().length, warnings]).toEqual([3, []]);
  });

  test("init keeps the password in one private file, and takes no database that is in use", async () => {
    const [database, data] = [await newDatabase(server.url), newPath()];
    const run = (...words) => outturn([...words, "--json"], { env: { OUTTURN_HOME: scratchFolder() } });
    const init = (folder, url) =>
      run(
        ..."init --name ops --port 0 --gateway-port 0".split(" "),
        "--founder-key",
        newKey().line,
        "--data",
        folder,
        "--database",
        url,
      );
    atEnd(() => run("plane", "stop", "--data", data));
    const wrong = await init(data, database.replace(server.password, `${server.password}0`));
    expect(wrong).toMatchObject({ status: 5, stderr: expect.stringContaining("authentication failed") });
    const made = await init(data, database);
    expect((await http(made.json.url, "/readyz")).status).toBe(200);
    const second = await init(newPath(), database);
    expect(second.json.error.code).toBe("already_exists");

    const { pid } = (await run("plane", "status", "--data", data)).json;
    const ofProcess =
      process.platform === "linux"
        ? ["cmdline", "environ"].map((part) => readFileSync(`/proc/${pid}/${part}`, "utf8"))
        : [];
    const said = [wrong, made, second].flatMap(({ stdout, stderr }) => [stdout, stderr]);
    expect([...said, ...ofProcess].join()).not.toContain(server.password);
    const holding = readdirSync(data).filter((file) =>
      readFileSync(join(data, file)).includes(server.password),
    );
    expect(holding).toEqual(["database.url"]);
    expect(statSync(join(data, "database.url")).mode & 0o777).toBe(0o600);
  });

  test("an instance refuses another plane's database, and leaves an empty one empty", async () => {
    const [plane, other, empty] = [
      await planeOnPostgres(),
      await planeOnPostgres(),
      await newDatabase(server.url),
    ];
    await plane.stop();
    for (const [url, code] of [
      [other.database, "pin_mismatch"],
      [empty, "unavailable"],
    ]) {
      writeFileSync(join(plane.data, "database.url"), url);
      expect(await codeOf(plane.start())).toBe(code);
    }
    expect((await query(empty, "select 1 from pg_tables where schemaname = 'public'")).rows).toEqual([]);
  });

  test("names sort as on SQLite, and a NUL in a request is no storage fault", async () => {
    const plane = await planeOnPostgres();
    const names = ["a-z", "a.b", "a1", "a_a", "ab"];
    for (const name of names) await plane.addAgent(name);
    const rows = await plane.store.reader().db.selectFrom("agents").select("name").orderBy("name").execute();
    expect(rows.map(({ name }) => name)).toEqual([...names, "admin"]);
    expect(await codeOf(plane.api("/v1/agents/a%00", { token: plane.ops.token }))).toBe("not_found");
  });

  test("three instances share freezes, votes, events and one chain, with the seal key on gateways alone", async () => {
    const plane = await planeOnPostgres();
    const { ops } = plane;
    const [oncall, deputy] = [
      await plane.addPerson("oncall", ["lifter"]),
      await plane.addPerson("deputy", ["lifter"]),
    ];
    const [api, gateway] = [await addInstance(plane, "api"), await addInstance(plane, "gateway")];
    expect(readdirSync(api.data)).not.toContain("seal.key");
    expect(await codeOf(serve(api.data, { roles: ["gateway"] }))).toBe("not_found");
    const turn = await api.as(ops).call("POST /v1/sessions", { body: { agent: "admin" } });
    const managed = http(gateway.gateway_url, "/to/outturn-manage/v1/manage/skills", {
      token: turn.turn_token,
    });
    expect(await codeOf(managed)).toBe("allowed");

    const agent = await plane.addAgent("mail");
    const startAt = (url) => codeOf(http(url, "/sessions", { method: "POST", token: agent.key }));
    const events = await new ApiClient({ url: plane.url, token: ops.token }).open("GET /v1/events", {
      query: { type: "freeze.set" },
    });
    let heard = "";
    events.on("data", (part) => (heard += part)).on("error", () => {});

    for (let round = 1; round <= 5; round += 1) {
      let acknowledged = false;
      const load = [plane.gatewayUrl, gateway.gateway_url]
        .flatMap((url) => Array(4).fill(url))
        .map(async (url) => {
          while (!acknowledged) await startAt(url);
          return startAt(url);
        });
      expect(await startAt(gateway.gateway_url)).toBe("allowed");
      const freeze = await api.as(ops).call("POST /v1/freezes", { body: { scope: "global" } });
      acknowledged = true;
      expect(new Set(await Promise.all(load))).toEqual(new Set(["frozen"]));

      await ops.vote(freeze);
      const params = { id: freeze.id };
      const { lift } = await ops.call("GET /v1/freezes/{id}", { params });
      const [one, other] = [await oncall.decision(lift, "lift"), await deputy.decision(lift, "lift")];
      const last = await Promise.all([
        codeOf(oncall.call("POST /v1/freezes/{id}/approve-lift", { params, body: one })),
        codeOf(api.as(deputy).call("POST /v1/freezes/{id}/approve-lift", { params, body: other })),
      ]);
      expect(last.sort()).toEqual(["allowed", "already_decided"]);
      expect(await entries(plane, { type: "freeze.lift" })).toHaveLength(round);
    }
    await api.as(ops).call("POST /v1/agents/{name}/suspend", { params: agent, body: {} });
    expect(await startAt(gateway.gateway_url)).toBe("agent_inactive");
    await eventually(() => expect(heard.match(/"type":"freeze.set"/g)).toHaveLength(5));
    events.destroy();
    expect(await ops.json(["audit", "verify"])).toMatchObject({ ok: true });
  });

  test("D3 D5 two instances spend an assertion once, and each sees the other's revocations", async () => {
    const plane = await planeOnPostgres();
    const { books, scene } = await prepareDelegation(plane);
    const { agent, grant, token } = await scene();
    const aud = "https://outturn.test";
    await plane.reconfigure({
      proxies: ["127.0.0.1"],
      public_url: aud,
      gateway_public_url: "https://gateway.test",
    });
    const { port } = await addInstance(plane, "api");
    const other = { api: (path, options) => http(`http://127.0.0.1:${port}`, path, options) };

    for (let round = 0; round < 5; round += 1) {
      const form = { ...EXCHANGE, subject_token: grant.subject, ...(await agent.credentials({ aud })) };
      const replies = await Promise.all(
        [plane, other, other, plane, other, plane].map((each) => postForm(each, "/oauth/token", form)),
      );
      const refused = replies
        .filter(({ status }) => status !== 200)
        .map(({ json }) => json.error_description);
      expect(refused).toEqual(Array(5).fill(expect.stringContaining("has been used")));
    }
    expect(await books.decide(token)).toEqual({ allowed: true });
    await postForm(other, "/oauth/revoke", { token, ...(await agent.credentials({ aud })) });
    expect(await books.decide(token)).toMatchObject({ allowed: false, code: "invalid_token" });
  });

  test("a backup moves a plane from SQLite to PostgreSQL and back", async () => {
    const plane = await startPlane({ database: null });
    const agent = await plane.addAgent("mail");
    let [data, stop] = [plane.data, plane.stop];
    for (const database of [["--database", await newDatabase(server.url)], []]) {
      const backup = await backUp({ ops: plane.ops, data });
      await stop();
      data = newPath();
      const { freeze } = await plane.ops.json([...backup.restoreTo(data), ...database]);
      stop = (await serve(data)).close;
      expect(await codeOf(plane.startTurn(agent))).toBe("frozen");
      await plane.ops.vote(freeze);
      expect(await codeOf(plane.startTurn(agent))).toBe("allowed");
    }
    expect(await plane.ops.json(["audit", "verify"])).toMatchObject({ ok: true });
  });

  test("a database that stops answering gives refusals, and work resumes when it answers", async () => {
    const database = new URL(await newDatabase(server.url));
    const { port } = database;
    let silent = false;
    const relay = createServer((near) => {
      const far = connect(port, "127.0.0.1");
      for (const [from, to] of [
        [near, far],
        [far, near],
      ])
        from
          .on("data", (bytes) => silent || to.write(bytes))
          .on("close", () => to.destroy())
          .on("error", () => {});
    });
    await once(relay.listen(0, "127.0.0.1"), "listening");
    atEnd(() => relay.close());
    database.port = relay.address().port;
    const plane = await startPlane({ database: database.href });
    const agent = await plane.addAgent("mail");
    silent = true;
    const codes = await Promise.all(Array.from({ length: 50 }, () => codeOf(plane.startTurn(agent))));
    expect(new Set(codes)).toEqual(new Set(["unavailable"]));
    silent = false;
    expect(await codeOf(plane.startTurn(agent))).toBe("allowed");
  });

  test("a public plane's metrics outlast its database, for the tokens that last had them", async () => {
    const plane = await planeOnPostgres();
    const tokens = [];
    for (const name of ["current", "revoked", "unseen"])
      tokens.push((await plane.ops.change("token.create", { name, authorities: ["workspace:read"] })).token);
    const [public_url, gateway_public_url] = ["https://outturn.example.com", "https://gateway.example.com"];
    await plane.reconfigure({ public_url, gateway_public_url, proxies: ["127.0.0.1"] });
    const scrape = (token) => plane.api("/metrics", { token });
    for (const token of tokens.slice(0, 2)) expect((await scrape(token)).status).toBe(200);
    await plane.ops.call("POST /v1/tokens/{name}/revoke", { params: { name: "revoked" } });
    expect((await scrape(tokens[1])).status).toBe(401);

    await server.stop();
    const replies = await Promise.all([...tokens, undefined].map(scrape)).finally(server.start);
    expect(replies.map(({ status }) => status)).toEqual([200, 503, 503, 401]);
    expect(replies[0].text).toContain("outturn_storage_up 0");
  });

  test("F11 a freeze made while the database is away fails, holds, and is the first thing written", async () => {
    const plane = await planeOnPostgres();
    const { ops } = plane;
    const [agent, viewer] = [await plane.addAgent("mail"), await plane.addPerson("viewer", ["viewer"])];
    const { seq } = await ops.call("GET /v1/audit/checkpoint");
    await server.stop();
    expect(await codeOf(plane.startTurn(agent))).toBe("unavailable");
    expect((await plane.api("/healthz")).status).toBe(200);
    expect((await plane.api("/metrics")).text).toContain("outturn_storage_up 0");
    expect(await codeOf(viewer.freeze())).toBe("unavailable");
    for (const _ of [1, 2])
      expect(await ops.run(["freeze", "--json"])).toMatchObject({ status: 5, json: { held: true } });

    await server.start();
    await eventually(async () =>
      expect(await entries(plane, { type: "freeze.set" })).toMatchObject([{ seq: seq + 1, person: "ops" }]),
    );
    expect(await codeOf(plane.startTurn(agent))).toBe("frozen");
    expect(await ops.json(["audit", "verify"])).toMatchObject({ ok: true });
  });
});
