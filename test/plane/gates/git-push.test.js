import { execFile, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import * as fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { readContent } from "../../../src/lib/plane/gates/content.ts";
import { cleanEnv, scratchFolder } from "../../support/command.js";
import { startEgressPlane } from "../../support/egress.js";
import { approve, cardOf, waitingFrom } from "../../support/gates.js";
import { gitServer } from "../../support/git.js";
import { allowRisk } from "../../support/policies.js";

const TYPE = "application/x-git-receive-pack-request";
const [NONE, OLD, NEW] = ["0", "a", "b"].map((digit) => digit.repeat(40));
const MAIN = `${OLD} ${NEW} refs/heads/main`;

const line = (text) => (Buffer.byteLength(text) + 4).toString(16).padStart(4, "0") + text;
const section = (...lines) => `${lines.map(line).join("")}0000`;
const read = (body, ...more) => readContent(Buffer.from(body), TYPE, ...more).body;
const certificate = (...lines) => [
  ...["push-cert\0report-status", "certificate version 0.1\n", "nonce 1\n", "\n", `${MAIN}\n`],
  ...["-----BEGIN PGP SIGNATURE-----\n", "\n", "abcd\n", ...lines, "-----END PGP SIGNATURE-----\n"],
  "push-cert-end\n",
];

test("a push is read when it is compressed, signed, or only the start of a large body", () => {
  const body = `${section(`shallow ${OLD}\n`, `${MAIN}\0report-status`)}PACK`;
  const updates = [{ ref: "refs/heads/main", action: "update", from: OLD, to: NEW }];
  expect(read(body).updates).toEqual(updates);
  expect(read(gzipSync(body), "gzip")).toEqual(read(body));
  expect(read(`${section(...certificate())}PACK`).updates).toEqual(updates);
  const whole = { bytes: 2 ** 30, sha256: "c".repeat(64) };
  expect(read(body, undefined, whole)).toEqual({ format: "git-push", updates, options: [], ...whole });
  expect(read(section(`${NONE} ${NONE} refs/heads/main`)).updates[0].action).toBe("delete");
});

test.each([
  ["no flush", line(MAIN)],
  ["a cut line", line(MAIN).slice(0, -1)],
  ["a delimiter", `${line(MAIN)}0001${section(`${OLD} ${NEW} refs/heads/b`)}`],
  ["an empty line", section(MAIN, "")],
  ["a short id", section(MAIN.slice(1))],
  ["ids of two lengths", section(`${"a".repeat(64)} ${NEW} refs/heads/main`)],
  ["a ref outside refs/", section(`${OLD} ${NEW} HEAD`)],
  ["a ref that climbs", section(`${OLD} ${NEW} refs/heads/agent/../main`)],
  ["two commands in a line", section(`${OLD} ${NEW} refs/heads/agent/a\n${MAIN}`)],
  ["a NUL in a later command", section(MAIN, `${OLD} ${NEW} refs/heads/a\0b`)],
  ["a ref twice", section(MAIN, MAIN)],
  ["commands after a flush", `0000${section(MAIN)}`],
  ["something other than a pack", `${section(MAIN)}${section("option")}JUNK`],
  ["a command beside a certificate", section(...certificate(), `${OLD} ${NEW} refs/heads/b`)],
  ["a command inside a signature", section(...certificate(`${OLD} ${NEW} refs/heads/b\n`))],
  ["two signatures", section(...certificate("-----BEGIN PGP SIGNATURE-----\n"))],
])("W5: a push with %s is refused", (_what, body) => {
  expect(() => read(body)).toThrow(expect.objectContaining({ code: "ambiguous_request" }));
});

test("a pack of any bytes proves nothing and breaks nothing", async () => {
  const head = Buffer.from(`${section(MAIN)}PACK\0\0\0\x02\0\0\0\x09`);
  const property = fc.property(fc.uint8Array({ maxLength: 80 }), (bytes) => {
    expect(read(Buffer.concat([head, bytes])).updates[0].action).toBe("update");
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

describe.skipIf(spawnSync("git", ["--version"]).status !== 0)("real git (skipped without it)", () => {
  const root = scratchFolder();
  const env = cleanEnv({ HOME: root, GIT_CONFIG_NOSYSTEM: "1", GIT_TERMINAL_PROMPT: "0" });
  const identity = ["-c", "user.name=ops", "-c", "user.email=ops@example.com"];
  const gitIn = async (folder, ...words) =>
    (
      await promisify(execFile)("git", [...identity, ...words], { cwd: join(root, folder), env })
    ).stdout.trim();
  const git = (...words) => gitIn("work", ...words);
  let plane;
  let hub;
  let remote;

  async function commit(folder = "work", message = "Change a file") {
    writeFileSync(join(root, folder, "file"), randomBytes(100));
    await gitIn(folder, "add", ".");
    await gitIn(folder, "commit", "-m", message);
    return gitIn(folder, "rev-parse", "HEAD");
  }

  /** Pushes, and returns the id of the one request that this raises. */
  async function ask(...words) {
    const before = (await waitingFrom(plane.ops, hub)).map(({ id }) => id);
    await expect(git(...words)).rejects.toThrow("428");
    const added = (await waitingFrom(plane.ops, hub)).filter(({ id }) => !before.includes(id));
    expect(added).toHaveLength(1);
    return added[0].id;
  }

  async function approvedCard(...words) {
    const id = await ask(...words);
    const card = await cardOf(plane.ops, id);
    await approve(plane.ops, id);
    await git(...words);
    return card.replace(/ +/g, " ");
  }

  beforeAll(async () => {
    // The name is GitHub's, for the skill's sake. The resolver sends it to the mock.
    plane = await startEgressPlane({ resolver: async () => ["127.0.0.1"] });
    const credential = { prefix: undefined, basic: "x-access-token" };
    hub = await plane.addService({ host: "github.com", credential, handler: gitServer(root, env) });
    await plane.ops.signed(["skills", "publish", "builtin:github", "--writes"]);
    remote = `${hub.rule.base_url}/acme/app.git`.replace("//", `//x:${hub.turn.turn_token}@`);
    await gitIn(".", "init", "-b", "main", "work");
    await commit();
    await gitIn(".", "clone", "--bare", "work", "app.git");
    await gitIn("app.git", "config", "receive.advertisePushOptions", "true");
    await git("remote", "add", "origin", remote);
  });

  test("the card tells a new branch, new commits, a rewrite and a deletion apart", async () => {
    const first = await commit();
    expect(await approvedCard("push", "origin", "HEAD:refs/heads/topic")).toContain(
      `Creates a branch\n ref │ refs/heads/topic\n to │ ${first}`,
    );

    // Git stores commits with such similar messages as deltas of each other.
    let last;
    for (const step of [1, 2, 3, 4]) last = await commit("work", `${"A long message. ".repeat(100)}${step}`);
    expect(await approvedCard("push", "origin", "HEAD:topic")).toContain(
      `Adds commits to a branch, and keeps its history\n ref │ refs/heads/topic\n from │ ${first}\n to │ ${last}`,
    );

    await git("commit", "--amend", "-m", `parent ${last}`);
    expect(await approvedCard("push", "-f", "-o", "ci.skip", "origin", "HEAD:topic")).toMatch(
      /Moves a branch, and MAY REWRITE its history\n ref │ refs\/heads\/topic.*option │ ci\.skip/s,
    );
    expect(await approvedCard("push", "origin", "HEAD:refs/tags/v1", ":topic")).toMatch(
      /DELETES a branch\n ref │ refs\/heads\/topic\n from │ \w{40}\nCreates a tag/,
    );
  });

  test.skipIf(spawnSync("ssh-keygen", ["-?"]).error)("a signed push shows its refs", async () => {
    const key = join(root, "key");
    spawnSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", key]);
    await gitIn("app.git", "config", "receive.certNonceSeed", "seed");
    const signing = ["-c", "gpg.format=ssh", "-c", `user.signingKey=${key}`];
    const id = await ask(...signing, "push", "--signed", "-o", "a=b", "origin", "HEAD:refs/heads/signed");
    expect(await cardOf(plane.ops, id)).toMatch(/Creates a branch\n +ref +│ refs\/heads\/signed/);
  });

  test("a policy passes pushes to agent branches, and none that does anything else", async () => {
    await allowRisk(plane, "high");
    await plane.ops.change("policy.create", {
      name: "agent-branches",
      select: { act: "git_push" },
      when: [
        { field: "refs[]", op: "starts_with", value: "refs/heads/agent/" },
        { field: "ref_actions[]", op: "in", value: ["create", "fast-forward"] },
      ],
      caps: { per_turn: 20, per_day: 20 },
    });
    await plane.ops.change("policy.enable", { name: "agent-branches" });

    await git("push", "origin", "HEAD:refs/heads/agent/a", "HEAD:refs/heads/agent/b");
    await gitIn(".", "clone", "--depth=1", "-b", "agent/b", remote, "shallow");
    const pushed = await commit("shallow");
    await gitIn("shallow", "push");
    expect(await gitIn("app.git", "rev-parse", "agent/b")).toBe(pushed);

    await commit();
    const refs = await gitIn("app.git", "show-ref");
    for (const words of [
      ["HEAD:agent/a", "HEAD:main"],
      ["HEAD:agent/a", ":agent/b"],
      ["HEAD:agent/a", "+HEAD:refs/tags/v1"],
      ["+HEAD:agent/b"],
      ["HEAD:refs/heads/agents"],
      ["HEAD:agent/a", "-o", "merge_request.create"],
    ])
      await ask("push", "origin", ...words);
    expect(await gitIn("app.git", "show-ref")).toBe(refs);
  });
});
