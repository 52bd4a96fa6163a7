import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { atEnd, eventually, outturn, ROOT, scratchFolder } from "../support/command.js";
import { entries, newPath } from "../support/host.js";
import { codeOf, startPlane } from "../support/plane.js";
import { onPostgres } from "../support/postgres.js";

afterEach(() => vi.useRealTimers());

const withNoHome = (words, env) =>
  outturn([...words, "--json"], { env: { OUTTURN_HOME: scratchFolder(), ...env } });

test("freeze --data needs no login, and holds on a plane that is stopped or running", async () => {
  const plane = await startPlane();
  const [mail, billing] = [await plane.addAgent("mail"), await plane.addAgent("billing")];
  const freeze = (...words) => withNoHome(["freeze", "--data", plane.data, ...words]);
  expect(await codeOf(plane.startTurn(mail))).toBe("allowed");
  expect((await freeze("--agent", "nobody")).json.error.code).toBe("not_found");
  expect((await freeze("--agent", "mail")).json).toMatchObject({ scope: "agent", state: "active" });
  expect(await codeOf(plane.startTurn(mail))).toBe("frozen");
  expect(await codeOf(plane.startTurn(billing))).toBe("allowed");

  await plane.stop();
  const { json: everything } = await freeze("--all");
  await plane.start();
  expect(await codeOf(plane.startTurn(billing))).toBe("frozen");
  expect((await entries(plane, { type: "freeze.set" }))[0].token).toMatch(/on the host$/);
  expect(await plane.ops.vote(everything)).toMatchObject({ state: "lifted" });
});

test.skipIf(onPostgres)("freeze --data ends a plane that hung while it held the lock", async () => {
  const plane = await startPlane();
  const agent = await plane.addAgent("mail");
  await plane.stop();
  // Stands for the plane at the instant that it hangs: it has the port, the pid file and the lock.
  const hang = `const db = require("better-sqlite3")(process.argv[1]); db.exec("begin immediate");
    require("net").createServer(() => db).listen(process.argv[2], "127.0.0.1", () => console.log("hung"));`;
  const hung = spawn(
    process.execPath,
    ["-e", hang, join(plane.data, "outturn.db"), new URL(plane.url).port],
    { cwd: ROOT },
  );
  atEnd(() => hung.kill("SIGKILL"));
  await once(hung.stdout, "data");
  writeFileSync(
    join(plane.data, "plane.pid"),
    JSON.stringify({ pid: hung.pid, fingerprint: plane.fingerprint }),
  );

  const frozen = await withNoHome(["freeze", "--all", "--data", plane.data]);
  expect(frozen.json.state).toBe("active");
  await eventually(() => expect(hung.signalCode).toBe("SIGKILL"));
  await plane.start();
  expect(await codeOf(plane.startTurn(agent))).toBe("frozen");
});

test("doctor finds each fault and gives its remedy", async () => {
  const plane = await startPlane();
  const { ops } = plane;
  const doctor = async (env) => {
    const { status, json } = await ops.run(["doctor", "--data", plane.data, "--json"], { env });
    for (const each of json.checks)
      expect(each.remedy !== null).toBe(["warning", "failed"].includes(each.status));
    return { status, ...Object.fromEntries(json.checks.map((each) => [each.check, each.status])) };
  };
  const sound = { plane: "ok", pins: "ok", clock: "ok", files: "ok" };
  expect(await doctor()).toMatchObject({
    ...sound,
    status: 0,
    quorum: "warning",
    account: "warning",
    keychain: "warning",
  });

  await plane.addPerson("oncall", ["lifter"]);
  await ops.change("person.remove", { name: "oncall" });
  chmodSync(join(plane.data, "seal.key"), 0o644);
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 300_000 });
  expect(await doctor({ OUTTURN_SEAL_KEY: "ab".repeat(32) })).toMatchObject({
    status: 1,
    pins: "failed",
    clock: "failed",
    files: "failed",
    quorum: "failed",
  });
  await plane.stop();
  expect(await doctor()).toMatchObject({ status: 1, plane: "failed", quorum: "skipped" });
});

describe.skipIf(onPostgres)("plane install", () => {
  let data;
  const hasAnalyzer = spawnSync("systemd-analyze", ["--version"]).status === 0;
  const install = (words, env) => withNoHome(["plane", "install", "--data", data, ...words], env);

  beforeAll(async () => {
    const plane = await startPlane();
    await plane.stop();
    data = newPath(`it's 100% $HOME & "odd"`);
    renameSync(plane.data, data);
  });

  test.each(["systemd", "launchd"])(
    "B2 --force replaces only a %s file that install wrote",
    async (manager) => {
      const words = ["--manager", manager, "--out", scratchFolder()];
      const { path } = (await install(words)).json;
      const unit = readFileSync(path, "utf8");
      writeFileSync(path, `${unit}\n`);
      expect((await install(words)).json.error.code).toBe("already_exists");
      await install([...words, "--force"]);
      expect(readFileSync(path, "utf8")).toBe(unit);
      writeFileSync(path, "Another service.");
      expect((await install([...words, "--force"])).json.error.code).toBe("already_exists");
      expect(readFileSync(path, "utf8")).toBe("Another service.");
    },
  );

  test("a system unit has its own account and data folder, and passes systemd's own check", async () => {
    const { json } = await install(["--manager", "systemd", "--out", scratchFolder()]);
    const unit = readFileSync(json.path, "utf8");
    expect(unit).toMatch(/^User=outturn$/m);
    expect(unit).toMatch(/^ExecStart=.*"plane" "serve" "--data" "\/var\/lib\/outturn"$/m);
    const move = json.steps.find((step) => step.startsWith("sudo mv ")).replace("sudo mv", "printf '%s\\n'");
    expect(execFileSync("sh", ["-c", move]).toString()).toBe(`${data}\n/var/lib/outturn\n`);
    expect(existsSync(data)).toBe(true);
    if (hasAnalyzer)
      expect(spawnSync("systemd-analyze", ["verify", json.path]).stderr.toString()).not.toContain("outturn");
  });

  test.each(["systemd", "launchd"])(
    "a %s service keeps the proxy settings, in a private file",
    async (manager) => {
      const proxies = {
        HTTPS_PROXY: ["http://ops", "it's%23$x@proxy.test:3128"].join(":"),
        NO_PROXY: "a.test, b.test",
      };
      const words = ["--user", "--manager", manager, "--out", scratchFolder()];
      const { json, stdout } = await install(words, {
        https_proxy: proxies.HTTPS_PROXY,
        NO_PROXY: proxies.NO_PROXY,
      });
      onTestFinished(() => rmSync(json.proxy_file));
      const unit = readFileSync(json.path, "utf8");
      expect(unit + stdout).not.toContain("proxy.test");
      expect(unit).toMatch(/node(" "|<.string><string>)--env-file=.*\/proxy\.env.*run\.js/);
      expect(statSync(json.proxy_file).mode & 0o777).toBe(0o600);
      const print = [`--env-file=${json.proxy_file}`, "-p", "JSON.stringify(process.env)"];
      const loaded = () => JSON.parse(execFileSync(process.execPath, print, { env: {} }));

      // As under sudo, which drops these variables.
      expect((await install(words)).json).toEqual(json);
      const other = { HTTPS_PROXY: "http://other.test" };
      expect((await install(words, other)).json.error.code).toBe("already_exists");
      expect(loaded()).toMatchObject(proxies);
      await install([...words, "--force"], other);
      expect(loaded()).toMatchObject(other);
    },
  );

  test("--user writes into the user's own folders, escapes the path, and keeps an edited file", async () => {
    const HOME = scratchFolder();
    const words = ["--user", "--manager", "systemd"];
    const { json } = await install(words, { HOME });
    expect(json.path).toBe(join(HOME, ".config/systemd/user/outturn.service"));
    const unit = readFileSync(json.path, "utf8");
    expect(unit).toContain(`it's 100%% $$HOME & \\"odd\\""`);
    expect(unit).not.toContain("User=");
    writeFileSync(json.path, "edited");
    expect((await install(words, { HOME })).json.error.code).toBe("already_exists");
    expect(readFileSync(json.path, "utf8")).toBe("edited");

    const job = (await install(["--user", "--manager", "launchd"], { HOME })).json;
    expect(job.path).toBe(join(HOME, "Library/LaunchAgents/outturn.plist"));
    expect(readFileSync(job.path, "utf8")).toContain(`$HOME &#38; "odd"</string></array>`);
  });
});
