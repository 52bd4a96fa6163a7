import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { readPlaneConfig, urlsOf } from "../../src/lib/files/plane-config.ts";
import { Clock } from "../../src/lib/store/clock.ts";
import { atEnd } from "../support/command.js";
import { SECRET } from "../support/egress.js";
import { FIXTURES, unpack } from "../support/fixtures.js";
import { newPath, serve } from "../support/host.js";
import { signOffline } from "../support/offline.js";
import { newKey, Person } from "../support/person.js";
import { codeOf, http } from "../support/plane.js";
import { freePort, newDatabase, onPostgres } from "../support/postgres.js";
import { createAuthority } from "../support/tls.js";
import { startUpstream } from "../support/upstream.js";

const versions = readdirSync(FIXTURES).filter((name) => /^\d/.test(name));

test("there are fixtures", () => expect(versions).not.toEqual([]));

describe.for(versions)("what version %s stored", (version) => {
  const fixture = (name) => join(FIXTURES, version, name);
  let [unpacked, facts, keeper, authority] = [];

  beforeAll(async () => {
    unpacked = await unpack(fixture("plane.tgz.age"));
    facts = JSON.parse(readFileSync(join(unpacked, "facts.json"), "utf8"));
    // Commands wrote to the fixture at the real time, which the plane would take for a clock set back.
    vi.spyOn(Clock.prototype, "watch").mockReturnValue();
    vi.useFakeTimers({ toFake: ["Date"], now: facts.made_at });
    keeper = await Person.create("keeper");
    for (const file of ["key.age", "key.pub"]) cpSync(fixture(file), join(keeper.home, file));
    authority = createAuthority();
    atEnd(authority.remove);
  });

  afterAll(() => vi.useRealTimers());

  /** Serves a folder on free ports. The port that the stored rule names leads to `upstream`. */
  async function open(data) {
    const config = { ...readPlaneConfig(data), port: await freePort(), gateway_port: await freePort() };
    writeFileSync(join(data, "plane.json"), JSON.stringify(config));
    const upstream = await startUpstream({ tls: authority.issue([facts.books.host]) });
    atEnd(upstream.close);
    const resolver = async (name) => (name === facts.books.host ? ["127.0.0.1"] : []);
    const dialler = (address) => connect(upstream.port, address);
    await serve(data, { outbound: { caFile: authority.caFile, resolver, dialler, env: {} } });
    const { url, gateway_url } = urlsOf(config);
    const env = { OUTTURN_URL: url, OUTTURN_TOKEN: facts.login_token };
    const call = (path, options) =>
      http(gateway_url, facts.books.prefix + path, { token: facts.turn_token, ...options });
    return { url, upstream, call, asFounder: (words) => keeper.json(words, { env }) };
  }

  test.skipIf(onPostgres)("its audit export verifies", async () => {
    const words = ["audit", "verify", "--file", fixture("audit.jsonl"), "--plane", facts.fingerprint];
    expect(await keeper.json(words)).toMatchObject({ ok: true, entries: facts.entries });
  });

  test.skipIf(onPostgres)("its plane goes on where it stopped, with its key file and bundle", async () => {
    const data = join(unpacked, "plane");
    const { upstream, call, asFounder } = await open(data);
    const charge = (body) => codeOf(call("/charges", { method: "POST", body }));
    expect(await charge(facts.charges.spent)).toBe("approval_required");
    expect(await charge(facts.charges.approved)).toBe("allowed");
    expect(upstream.calls).toMatchObject([{ headers: { authorization: `Bearer ${SECRET}` } }]);
    expect(await asFounder(["freezes", "show", facts.freeze])).toMatchObject({
      state: "active",
      votes: [{ person: "ops" }],
    });

    await keeper.json([
      "offline",
      "trust",
      fixture("bundle.txt"),
      "--plane",
      facts.fingerprint,
      "--name",
      "keeper",
    ]);
    const decision = await signOffline(keeper, fixture("bundle.txt"), facts.proposal.hash);
    await asFounder(["offline", "submit", decision]);
    expect(await asFounder(["proposals", "show", facts.proposal.id])).toMatchObject({ state: "confirmed" });

    const recover = ["plane", "recover", "--data", data, "--name", "heir", "--key", newKey().line];
    expect(await keeper.json(recover, { input: facts.recovery_code })).toMatchObject({
      eligible_on: [facts.freeze],
    });
    expect(await asFounder(["audit", "verify"])).toMatchObject({ ok: true });
  });

  test("its backup restores", async () => {
    const data = newPath();
    const database = onPostgres ? ["--database", await newDatabase(process.env.OUTTURN_TEST_SERVER)] : [];
    const words = ["plane", "restore", fixture("plane.backup"), "--identity", join(unpacked, "backup.key")];
    await keeper.json([...words, "--data", data, "--port", "0", "--gateway-port", "0", ...database]);
    const { call, asFounder } = await open(data);
    expect(await codeOf(call("/customers"))).toBe("frozen");
    expect(await asFounder(["credentials", "show", facts.books.credential])).toMatchObject({
      state: "active",
    });
    expect(await asFounder(["audit", "verify"])).toMatchObject({ ok: true });
  });
});
