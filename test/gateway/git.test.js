import { execFile, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { beforeAll, describe, expect, test } from "vitest";
import { cleanEnv, scratchFolder } from "../support/command.js";
import { startEgressPlane } from "../support/egress.js";
import { approve } from "../support/gates.js";
import { gitServer } from "../support/git.js";

const hasGit = spawnSync("git", ["--version"]).status === 0;

describe.skipIf(!hasGit)("real git with the github skill (skipped without git)", () => {
  const root = scratchFolder();
  const env = cleanEnv({ HOME: root, GIT_CONFIG_NOSYSTEM: "1", GIT_TERMINAL_PROMPT: "0" });
  const git = (folder, ...words) =>
    promisify(execFile)("git", ["-c", "user.name=ops", "-c", "user.email=ops@example.com", ...words], {
      cwd: join(root, folder),
      env,
    });
  const commit = async (folder, file, content) => {
    writeFileSync(join(root, folder, file), content);
    await git(folder, "add", ".");
    await git(folder, "commit", "-m", file);
  };
  const content = randomBytes(300_000);
  let plane;
  let service;

  beforeAll(async () => {
    // The name is GitHub's, for the skill's sake. The resolver sends it to the mock.
    plane = await startEgressPlane({ resolver: async () => ["127.0.0.1"] });
    const credential = { prefix: undefined, basic: "x-access-token" };
    service = await plane.addService({ host: "github.com", credential, handler: gitServer(root, env) });
    await plane.ops.signed(["skills", "publish", "builtin:github", "--writes"]);
    await git(".", "init", "-b", "main", "source");
    await commit("source", "data.bin", content);
    await git(".", "clone", "--bare", "source", "app.git");
  });

  test("a clone is a read, with the token in a header or as the password, and a 12 MB push takes one approval", async () => {
    const [remote, token] = [`${service.rule.base_url}/acme/app.git`, service.turn.turn_token];
    await git(".", "-c", `http.extraHeader=Authorization: Bearer ${token}`, "clone", remote, "one");
    await git(".", "-c", "protocol.version=0", "clone", remote.replace("//", `//x:${token}@`), "two");
    for (const clone of ["one", "two"])
      expect(readFileSync(join(root, clone, "data.bin")).equals(content)).toBe(true);

    await commit("two", "new.bin", randomBytes(12_000_000));
    const push = () => git("two", "push");
    const headOf = async (folder) => (await git(folder, "rev-parse", "main")).stdout;
    await expect(push()).rejects.toThrow("428");
    expect(await headOf("app.git")).toBe(await headOf("source"));
    const { items } = await plane.ops.call("GET /v1/approvals");
    expect(items).toHaveLength(1);
    await approve(plane.ops, items[0].id);
    await push();
    expect(await headOf("app.git")).toBe(await headOf("two"));
  });
});
