import { connect } from "node:net";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { beforeAll, describe, expect, test } from "vitest";
import { prepareRotation } from "../../src/lib/client/sealing.ts";
import { atEnd, eventually } from "../support/command.js";
import { entriesOf, openCall, SECRET, sealCredential, sealed, startEgressPlane } from "../support/egress.js";
import { codeOf } from "../support/plane.js";
import { startProxy } from "../support/upstream.js";

let plane;
beforeAll(async () => {
  plane = await startEgressPlane();
});

const addRule = (request, options) => codeOf(plane.ops.change("egress.add", request, options));
const rowOf = ({ id }) =>
  plane.store.reader().db.selectFrom("credentials").selectAll().where("id", "=", id).executeTakeFirst();
const tamper = ({ id }, columns) =>
  plane.store.write((tx) => tx.db.updateTable("credentials").set(columns).where("id", "=", id).execute());

async function rotation({ name }, secret) {
  const { items } = await plane.ops.call("POST /v1/credentials/lookup", { body: { names: [name] } });
  return prepareRotation(plane.sealKey, items[0], items[0].form)(secret);
}

test("C2 an edited binding, or a seal moved to another credential or workspace, does not open", async () => {
  const { call, credential, upstream, host, rule } = await plane.addService();
  expect(await codeOf(call())).toBe("allowed");
  const { binding, sealed: bytes } = await rowOf(credential);
  const edited = (change) =>
    Buffer.from(JSON.stringify({ ...JSON.parse(Buffer.from(binding, "base64")), ...change })).toString(
      "base64",
    );
  const other = await rowOf(await sealCredential(plane, { name: "other", hosts: [host] }, "other-secret"));
  await plane.ops.change("workspace.create", { name: "lab" });
  const foreign = await sealCredential(plane, { name: "foreign", hosts: [host] }, "lab-secret", {
    workspace: "lab",
  });

  for (const columns of [
    { binding: edited({ hosts: [host, "thief.test"] }) },
    { binding: edited({ hosts: ["thief.test"] }) },
    { binding: edited({ header: "x-echoed" }) },
    { binding: edited({ workspaces: "*" }) },
    { binding: edited({ unknown: 1 }) },
    { sealed: other.sealed },
    { sealed: other.sealed, binding: other.binding },
    { sealed: "AAAA" },
  ]) {
    await tamper(credential, { binding, sealed: bytes, ...columns });
    expect(await codeOf(call()), JSON.stringify(columns)).toBe("seal_invalid");
  }
  await tamper(credential, { binding, sealed: bytes });
  const point = (id) =>
    plane.store.write((tx) =>
      tx.db
        .updateTable("egress_rules")
        .set({ credential_ids: JSON.stringify([id]) })
        .where("id", "=", rule.id)
        .execute(),
    );
  await tamper(foreign, { workspace_id: plane.workspace.id });
  await point(foreign.id);
  expect(await codeOf(call())).toBe("seal_invalid");
  expect(upstream.calls).toHaveLength(1);
  await point(credential.id);
  expect(await codeOf(call())).toBe("allowed");
});

test("C3 a credential goes only to a host in its binding, whatever a rule says", async () => {
  const [ours, theirs] = [await plane.addService(), await plane.addService({ credential: null })];
  await ours.call();
  expect(await addRule({ ...theirs.request, credentials: [ours.credential.name] })).toBe("host_not_bound");
  await theirs.call();
  expect(theirs.upstream.calls[0].headers).not.toHaveProperty("authorization");

  const credential_ids = JSON.stringify([ours.credential.id]);
  await plane.store.write((tx) =>
    tx.db.updateTable("egress_rules").set({ credential_ids }).where("id", "=", theirs.rule.id).execute(),
  );
  expect(await codeOf(theirs.call())).toBe("host_not_bound");
  expect(theirs.upstream.calls).toHaveLength(1);
  expect(await addRule({ ...ours.request, agent: theirs.agent.name })).toBe("allowed");
});

test("C4 a revoked credential is refused on the next call, as an upload, and under a reused name", async () => {
  const { call, credential, upstream, host, request } = await plane.addService();
  await call();
  const { id, name, binding, sealed: bytes, key_id } = await rowOf(credential);
  const next = await rotation(credential, "next");
  const pending = await plane.ops.propose("credential.rotate", { credentials: [next] });
  await plane.ops.call("POST /v1/credentials/{name}/revoke", { params: credential });

  expect(await codeOf(call())).toBe("credential_revoked");
  expect((await rowOf(credential)).sealed).toBeNull();
  const proposed = await plane.store.reader().db.selectFrom("subject_bodies").selectAll().execute();
  expect(JSON.stringify([proposed, await entriesOf(plane)])).not.toContain(next.sealed);
  expect(await codeOf(plane.ops.confirm(pending))).toBe("expired");
  const body = { id, name, binding, sealed: bytes, key_id };
  expect(await codeOf(plane.ops.call("POST /v1/credentials", { body }))).toBe("credential_revoked");
  expect(await codeOf(plane.ops.change("credential.rotate", { credentials: [next] }))).toBe(
    "credential_revoked",
  );
  expect(await addRule({ ...request, wait: "5s" })).toBe("credential_revoked");

  await sealCredential(plane, { name, hosts: [host] }, "successor");
  expect(await codeOf(call())).toBe("credential_revoked");
  expect(upstream.calls).toHaveLength(1);
  expect(await addRule(request)).toBe("allowed");
  await call();
  expect(upstream.calls[1].headers.authorization).toBe("successor");
});

test("C5 a rotation keeps the binding, and a token rotates only what it names", async () => {
  const [named, unnamed] = [await plane.addService(), await plane.addService()];
  const sent = async ({ call, upstream }) => (await call()) && upstream.calls.at(-1).headers.authorization;
  const { token } = await plane.ops.change("token.create", {
    name: "ci",
    authorities: ["credentials:rotate", "credentials:seal"],
    credentials: [named.credential.name],
  });
  const store = (credentials, options) =>
    codeOf(plane.ops.call("POST /v1/credentials/import", { body: { credentials }, ...options }));
  const [honest, overreaching] = [
    await rotation(named.credential, "second"),
    await rotation(unnamed.credential, "second"),
  ];
  const widened = { ...JSON.parse(Buffer.from(honest.binding, "base64")), hosts: [named.host, "thief.test"] };
  const rebound = { ...honest, binding: Buffer.from(JSON.stringify(widened)).toString("base64") };
  const fresh = await sealed(plane, { name: "fresh", hosts: ["a.test"] });

  expect(await codeOf(plane.ops.change("credential.rotate", { credentials: [rebound] }))).toBe(
    "invalid_input",
  );
  expect(await store([rebound], { token })).toBe("invalid_input");
  expect(await store([fresh, honest, overreaching], { token })).toBe("forbidden");
  expect(await store([honest])).toBe("signature_required");
  expect([await sent(named), await sent(unnamed)]).toEqual([`Bearer ${SECRET}`, `Bearer ${SECRET}`]);
  expect(await rowOf(fresh)).toBeUndefined();

  expect(await store([honest], { token })).toBe("allowed");
  await plane.ops.change("credential.rotate", { credentials: [overreaching] });
  expect([await sent(named), await sent(unnamed)]).toEqual(["Bearer second", "Bearer second"]);
});

test("F10 a frozen agent's credential cannot be given to another, even once its rule is removed", async () => {
  const { agent, request, rule, host } = await plane.addService();
  const heir = { ...request, agent: (await plane.addAgent("heir")).name };
  const early = await plane.ops.propose("egress.add", heir);
  const freeze = await plane.ops.freeze({ scope: "agent", scope_id: agent.name });
  expect(await addRule(heir)).toBe("frozen");
  expect(await codeOf(plane.ops.confirm(early))).toBe("frozen");
  await plane.ops.call("POST /v1/egress-rules/{rule}/remove", { params: { rule: rule.id } });
  expect(await addRule(heir)).toBe("frozen");
  expect((await plane.ops.call("GET /v1/egress-rules", { query: { agent: "heir" } })).items).toEqual([]);

  await sealCredential(plane, { name: "heirs-own", hosts: [host] }, "another");
  expect(await addRule({ ...heir, credentials: ["heirs-own"] })).toBe("allowed");
  await plane.ops.vote(freeze);
  expect(await addRule(heir)).toBe("allowed");
});

test("G1 a host or port needs a rule of this agent's, and nobody gets one for outturn-manage", async () => {
  const [{ call, host, upstream, turn, agent }, other] = [await plane.addService(), await plane.addService()];
  const to = (place) => plane.gateway(`/to/${place}/`, { token: turn.turn_token });
  const places = [
    host,
    `${host}:${other.upstream.port}`,
    other.prefix.slice(4),
    `x.${host}:${upstream.port}`,
  ];
  const odd = [
    `user@${host}:${upstream.port}`,
    `${host}:0${upstream.port}`,
    `127.0.0.1:${upstream.port}`,
    "",
    "outturn-manage/v1/manage/skills",
  ];
  for (const place of [...places, ...odd])
    expect(await to(place), place).toMatchObject({
      status: 403,
      headers: { "outturn-refusal": "egress_denied" },
    });
  expect([...upstream.calls, ...other.upstream.calls]).toEqual([]);
  for (const reserved of ["outturn-manage", "OUTTURN-MANAGE."])
    expect(await addRule({ agent: agent.name, host: reserved })).toBe("invalid_input");
  expect(await addRule({ agent: "admin", host })).toBe("invalid_input");
  expect(await codeOf(call())).toBe("allowed");
  expect(await codeOf(to(`${host.toUpperCase()}.:${upstream.port}`))).toBe("allowed");
});

describe("with a stub resolver, and a dialler that reaches only the mock", () => {
  const PUBLIC = "93.184.216.34";
  const net = { answers: [], dialled: [], port: 0, env: {} };
  let walled;
  beforeAll(async () => {
    walled = await startEgressPlane({
      resolver: async () => net.answers.shift() ?? [],
      dialler(address) {
        net.dialled.push(address);
        return connect(net.port, "127.0.0.1");
      },
      env: net.env,
    });
  });
  const publicService = async () => {
    const service = await walled.addService({
      rule: { internal: false },
      handler: (_call, response) => response.setHeader("connection", "close").end(),
    });
    Object.assign(net, { port: service.upstream.port, dialled: [] });
    return service;
  };

  test("G2 a public name may not lead inside, and no rule opens the plane's own ports", async () => {
    const { call, agent, turn, upstream, host } = await publicService();
    const inside = [
      "127.0.0.1",
      "10.1.2.3",
      "192.168.0.9",
      "169.254.0.9",
      "100.64.0.1",
      "::1",
      "fe80::1",
      "fd00::1",
      "::ffff:127.0.0.1",
      "64:ff9b::a00:1",
    ];
    for (const answer of [...inside.map((address) => [address]), [PUBLIC, "127.0.0.1"]]) {
      net.answers = [answer];
      expect(await codeOf(call()), answer.join()).toBe("address_denied");
    }
    const through = async (request) => {
      const rule = await walled.ops.change("egress.add", { agent: agent.name, ...request });
      net.answers = [["127.0.0.1"]];
      return codeOf(walled.gateway(`/to/${request.host}:${rule.port}/`, { token: turn.turn_token }));
    };
    for (const spelling of ["2130706433", "0x7f.1", "[::ffff:7f00:1]"])
      expect(await through({ host: spelling, port: upstream.port, wait: `${spelling.length}s` })).toBe(
        "address_denied",
      );
    for (const url of [walled.url, walled.gatewayUrl]) {
      for (const own of ["127.0.0.1", "plane.test"])
        expect(
          await through({ host: own, port: Number(new URL(url).port), internal: true, http: true }),
        ).toBe("address_denied");
    }
    expect(net.dialled).toEqual([]);

    net.answers = [[PUBLIC], ["127.0.0.1"]];
    expect(await codeOf(call())).toBe("allowed");
    expect(await codeOf(call())).toBe("address_denied");
    expect(net.dialled).toEqual([PUBLIC]);
    expect(upstream.calls).toMatchObject([{ servername: host }]);
  });

  test("a company proxy carries the call to the vetted address, and switches off no check", async () => {
    const { call, upstream } = await publicService();
    const proxy = await startProxy({ toPort: upstream.port, credentials: "ops:hunter2" });
    atEnd(proxy.close);
    net.port = proxy.port;
    const proxyWith = (password) => Object.assign(new URL(proxy.url), { username: "ops", password }).href;
    net.env.HTTPS_PROXY = proxyWith("hunter2");
    net.answers = [["10.0.0.1"], [PUBLIC], [PUBLIC]];
    expect([await codeOf(call()), await codeOf(call())]).toEqual(["address_denied", "allowed"]);
    expect(proxy.calls).toMatchObject([{ target: `${PUBLIC}:${upstream.port}` }]);
    expect(JSON.stringify(proxy.calls)).not.toContain(SECRET);

    net.env.HTTPS_PROXY = proxyWith("wrong-one");
    const { text } = await call();
    expect(text).toContain(`127.0.0.1:${proxy.port}`);
    expect(text).not.toContain("wrong-one");
  });
});

test("G3 a redirect to another host is passed back, and that host never sees the credential", async () => {
  const first = await plane.addService({ credential: { header: "x-api-key", prefix: undefined } });
  const second = await plane.addService({ agent: first.agent, credential: null });
  const location = `https://${second.host}:${second.upstream.port}/next`;
  for (const status of [302, 307]) {
    first.upstream.handler = (_call, response) => response.writeHead(status, { location }).end();
    expect(await first.call()).toMatchObject({ status, headers: { location } });
  }
  expect(second.upstream.calls).toEqual([]);
  await second.call("/next");
  expect(JSON.stringify(second.upstream.calls[0].headers)).not.toContain(SECRET);
});

describe("G4 an echoed secret is redacted", () => {
  let service;
  beforeAll(async () => {
    service = await plane.addService();
  });
  const answered = (status, headers, body) => {
    service.upstream.handler = (_call, response) =>
      response.writeHead(status, `Said ${SECRET}`, headers).end(body);
    return service.call();
  };
  const echo = JSON.stringify({ whole: `Bearer ${SECRET}`, bare: SECRET, id: "9007199254740993" });
  const clean = { whole: expect.stringContaining("«redacted»"), bare: "«redacted»", id: "9007199254740993" };

  test("G4 in a header, a body, an error and the status line", async () => {
    for (const status of [200, 401, 500]) {
      const reply = await answered(
        status,
        { "x-echo": SECRET, [`x-${SECRET}`]: "1", "content-length": echo.length },
        echo,
      );
      expect(reply).toMatchObject({ status, json: clean });
      expect(reply.headers["x-echo"]).toContain("redacted");
      expect(JSON.stringify(reply.headers).toLowerCase()).not.toContain(SECRET.toLowerCase());
    }
    const open = await openCall(plane, service.prefix, service.turn.turn_token);
    expect(open.reply.statusMessage).toBe("Internal Server Error");
  });

  test("G4 compressed, and an unknown coding is refused", async () => {
    for (const [headers, body] of [
      [{ "content-encoding": "gzip" }, gzipSync(echo)],
      [{ "content-encoding": "br" }, brotliCompressSync(echo)],
      [{ "content-encoding": "deflate, gzip" }, gzipSync(deflateSync(echo))],
      [{ "transfer-encoding": "gzip, chunked" }, gzipSync(echo)],
    ]) {
      const reply = await answered(200, headers, body);
      expect(reply.json).toEqual(clean);
      expect(reply.headers).not.toHaveProperty("content-encoding");
    }
    const refused = await answered(200, { "content-encoding": `rot-${SECRET}` }, echo);
    expect(refused.json.code).toBe("upstream_failed");
    expect(refused.text).not.toContain(SECRET);
  });

  test("G4 encoded, and in a binary body", async () => {
    const percent = [...Buffer.from(SECRET)].map((byte) => `%${byte.toString(16)}`).join("");
    for (const spelling of [
      Buffer.from(SECRET).toString("base64"),
      Buffer.from(SECRET).toString("hex"),
      percent,
    ])
      expect((await answered(200, {}, `<${spelling}>`)).text).toMatch(/^<«redacted».{0,3}>$/);
    expect((await answered(200, { "content-type": "image/png" }, `\0${SECRET}\0`)).text).toBe(
      "\0«redacted»\0",
    );
  });

  test("G4 split over chunks, and a broken reply gives up no part of it", async () => {
    for (const [ending, rest, received] of [
      [(response) => response.end(`${SECRET.slice(20)}\n`), "whole", "first\n«redacted»\n"],
      [(response) => response.destroy(), "cut", "first\n"],
    ]) {
      let held;
      service.upstream.handler = (_call, response) => {
        held = response;
        response.write(`first\n${SECRET.slice(0, 20)}`);
      };
      const open = await openCall(plane, service.prefix, service.turn.turn_token);
      await eventually(() => expect(open.received).toBe("first\n"));
      ending(held);
      expect([await open.rest, open.received]).toEqual([rest, received]);
    }
  });
});

test("G5 one skill for a host, and no call that the gateway could not check", async () => {
  const { call, upstream, host } = await plane.addService();
  expect(await call("/", { headers: { connection: "upgrade", upgrade: "websocket" } })).toMatchObject({
    status: 426,
  });
  expect(await codeOf(call("/", { method: "TRACE" }))).toBe("invalid_input");
  expect(await codeOf(call("/", { headers: { "x-original-url": "/admin" } }))).toBe("ambiguous_request");
  expect(upstream.calls).toEqual([]);
  expect(await codeOf(call("/", { headers: { "content-length": 0 } }))).toBe("allowed");

  const publish = (name, hosts) =>
    codeOf(
      plane.ops.change("skill.publish", {
        files: { "SKILL.md": `---\nname: ${name}\nhosts: [${hosts}]\n---\n` },
      }),
    );
  expect(await publish("first", host)).toBe("allowed");
  expect(await publish("second", host.toUpperCase())).toBe("invalid_input");
  expect(await publish("second", `other.${host}`)).toBe("allowed");
});
