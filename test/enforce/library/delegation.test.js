import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { decodeJwt } from "jose";
import { beforeAll, expect, test } from "vitest";
import { MINUTE } from "../../../src/lib/base/time.ts";
import { createDelegate, createVerifier, verifyReceipt } from "../../../src/lib/enforce/index.ts";
import { atEnd, ROOT, scratchFolder } from "../../support/command.js";
import { BOOKS, prepareDelegation, READ, WRITE } from "../../support/delegation.js";
import { codeOf, startPlane } from "../../support/plane.js";
import { later } from "../../support/refusals.js";
import { startUpstream } from "../../support/upstream.js";

let plane;
let books;
let scene;

beforeAll(async () => {
  plane = await startPlane();
  ({ books, scene } = await prepareDelegation(plane));
});

const verifier = (options) =>
  createVerifier({
    url: plane.url,
    serviceToken: books.token,
    audience: BOOKS,
    acceptDelegated: true,
    ...options,
  });

const withPayload = (token, altered) =>
  token.replace(
    /\.[^.]+\./,
    `.${Buffer.from(JSON.stringify({ ...decodeJwt(token), ...altered })).toString("base64url")}.`,
  );

test("the verifier introspects unless told not to", async () => {
  const { person, agent, grant, token } = await scene({ scopes: [READ] });
  const [live, offline] = [verifier(), verifier({ introspect: false })];
  for (const verify of [live, offline]) {
    expect(await verify(`Bearer ${token}`)).toMatchObject({
      type: "delegated",
      person: { name: person.name },
      agent: { id: agent.id, name: agent.name },
      scopes: [READ],
    });
    expect(await codeOf(verify(token, { scope: READ }))).toBe("allowed");
    expect(await codeOf(verify(token, { scope: WRITE }))).toBe("scope_denied");
    expect(await codeOf(verify(withPayload(token, { person: "ops" })))).toBe("invalid_token");
    expect(await codeOf(verify(undefined))).toBe("not_logged_in");
    for (const other of [person.token, grant.subject])
      expect(await codeOf(verify(other))).toBe("invalid_token");
    expect(await later(5 * MINUTE, () => codeOf(verify(token)))).toBe("invalid_token");
  }
  await person.call("POST /v1/grants/{id}/revoke", { params: { id: grant.id } });
  expect([await codeOf(live(token)), await codeOf(offline(token))]).toEqual(["invalid_token", "allowed"]);
});

test("D5 a token at the verifier of another audience", async () => {
  const { token } = await scene();
  for (const introspect of [true, false]) {
    expect(await codeOf(verifier({ audience: "https://mail.example.com", introspect })(token))).toBe(
      "wrong_audience",
    );
  }
});

test("D6 a malformed act, or a delegated token at a verifier not set up for one, is never a user's", async () => {
  const { agent, token } = await scene();
  const asked = [];
  const verifyUser = (given) => asked.push(given) && "someone";
  const [open, closed] = [verifier({ verifyUser }), verifier({ verifyUser, acceptDelegated: undefined })];
  expect(await codeOf(closed(token))).toBe("forbidden");
  expect(await codeOf(closed(await agent.sign({ sub: "someone", act: { sub: "bot" } })))).toBe("forbidden");
  for (const act of [
    null,
    "",
    "bot",
    1,
    [],
    [{ sub: "bot" }],
    {},
    { sub: "" },
    { sub: 1 },
    { sub: "a", act: {} },
  ]) {
    const foreign = await agent.sign({ sub: "someone", aud: BOOKS, act });
    for (const each of [withPayload(token, { act }), foreign, `${foreign}==`]) {
      for (const verify of [open, closed]) await expect(verify(each)).rejects.toThrow(/malformed/);
    }
  }
  await expect(open(withPayload(token, { act: undefined }))).rejects.toThrow(/malformed/);
  expect(asked).toEqual([]);
  expect(await closed(await agent.sign({ sub: "someone" }))).toEqual({ type: "user", user: "someone" });
  expect(await open(token)).toMatchObject({ type: "delegated" });
});

test("a verifier whose plane is silent, talks nonsense or refuses it lets nothing in", async () => {
  const { token } = await scene();
  const answers = ["<html>", "{}", '{"active":"true","allowed":1,"scope":"billing:read"}', undefined];
  for (const answer of answers) {
    const fake = await startUpstream({ handler: (_request, response) => answer && response.end(answer) });
    atEnd(fake.close);
    const verify = verifier({ url: `http://127.0.0.1:${fake.port}`, timeoutMs: 100 });
    for (const scope of [undefined, READ])
      expect(await codeOf(verify(token, { scope }))).toMatch(/unavailable|invalid_token/);
  }
  expect(await codeOf(verifier({ serviceToken: "stale" })(token))).toBe("unavailable");
});

test("the orchestrator's helper exchanges, signs receipts that verify offline, and revokes", async () => {
  const { person, agent, grant } = await scene();
  const delegate = createDelegate({
    url: plane.url,
    clientId: agent.id,
    privateKey: agent.clientKey.privateKey,
  });
  const subjectToken = grant.subject;
  const { token, scopes } = await delegate.exchange({ subjectToken, scopes: [WRITE] });
  expect(scopes).toEqual([WRITE]);
  expect(await codeOf(delegate.exchange({ subjectToken, scopes: [] }))).toBe("invalid_input");

  const { id, receipt } = await delegate.receipt(token, "charge", { amount: 5 });
  expect(await verifyReceipt(receipt, plane.fingerprint)).toMatchObject({
    id,
    person: person.name,
    agent: agent.name,
    scopes,
    statement: { action: "charge", details: { amount: 5 } },
  });
  expect(await codeOf(verifyReceipt(receipt, person.key.fingerprint))).toBe("pin_mismatch");
  for (const notOne of [token, withPayload(receipt, { person: "ops" }), decodeJwt(receipt).statement, ""]) {
    expect(await codeOf(verifyReceipt(notOne, plane.fingerprint))).toBe("invalid_signature");
  }
  expect(await codeOf(delegate.revoke(`Bearer ${token}`))).toBe("invalid_input");
  await delegate.revoke(`${subjectToken}\n`);
  await expect(delegate.exchange({ subjectToken })).rejects.toMatchObject({
    details: { oauth_error: "invalid_grant" },
  });
});

test("the built library has types that need only Node's, and holds neither oclif nor the plane", () => {
  expect(readFileSync(join(ROOT, "dist/library.js"), "utf8")).not.toMatch(
    /@oclif|find-my-way|kysely|src\/lib\/(plane|store)\//,
  );
  const folder = scratchFolder();
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(ROOT, join(folder, "node_modules/outturn"));
  symlinkSync(join(ROOT, "node_modules/@types"), join(folder, "node_modules/@types"));
  writeFileSync(
    join(folder, "server.mts"),
    `import { createVerifier } from "outturn";
    const { agent } = await createVerifier({ audience: "x" })("token");
    export const name: string = agent.name;
    // @ts-expect-error: it is typed, and not any.
    export const count: number = agent.name;`,
  );
  const flags = [
    "--noEmit",
    "--strict",
    "--module",
    "nodenext",
    "--types",
    "node",
    "--listFiles",
    "server.mts",
  ];
  const files = execFileSync(process.execPath, [join(ROOT, "node_modules/typescript/bin/tsc"), ...flags], {
    cwd: folder,
  });
  const packages = new Set([...String(files).matchAll(/node_modules\/([^/]+)/g)].map(([, name]) => name));
  expect([...packages].filter((name) => !/^(@types|@?typescript|undici-types|buffer)$/.test(name))).toEqual(
    [],
  );
});
