import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { atEnd, cleanEnv, eventually, scratchFolder } from "../support/command.js";
import { startPlane } from "../support/plane.js";
import { describeWithPrograms } from "../support/programs.js";

let plane;

beforeAll(async () => {
  plane = await startPlane();
});

const login = (person, env, ...more) =>
  person.run(["login", "--passphrase-file", person.passphraseFile, ...more], { env });
const tokenFile = (person) => person.profile.path("login.token");

test("with no keychain, login says that the token goes to a 0600 file", async () => {
  const { status, stderr } = await login(plane.ops);
  expect(status).toBe(0);
  expect(stderr).toMatch(/no OS keychain.*0600/);
  expect(statSync(tokenFile(plane.ops)).mode & 0o777).toBe(0o600);
  expect(await plane.ops.json(["status"])).toMatchObject({ person: "ops" });
  await plane.ops.logIn(plane);
});

/** A session bus of its own, which starts nothing by itself, with an unlocked gnome-keyring on it. */
async function startKeyring() {
  const folder = scratchFolder();
  const address = `unix:path=${join(folder, "bus")}`;
  const env = { HOME: folder, XDG_RUNTIME_DIR: folder, DBUS_SESSION_BUS_ADDRESS: address };
  const policy =
    '<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>';
  writeFileSync(
    join(folder, "bus.conf"),
    `<busconfig><type>session</type><listen>${address}</listen>${policy}</busconfig>`,
  );
  const start = (program, words) => {
    const child = spawn(program, words, { env: cleanEnv(env), stdio: ["pipe", "pipe", "ignore"] });
    atEnd(() => child.kill("SIGKILL"));
    return child;
  };
  const run = (program, words) =>
    execFileSync(program, words, { env: cleanEnv(env), encoding: "utf8", stdio: "pipe" });
  const ask = (...words) =>
    run("dbus-send", ["--session", "--print-reply", "--dest=org.freedesktop.secrets", ...words]);
  const collection = "/org/freedesktop/secrets/collection/login";

  await once(
    start("dbus-daemon", [`--config-file=${join(folder, "bus.conf")}`, "--print-address"]).stdout,
    "data",
  );
  const daemon = start("gnome-keyring-daemon", ["--foreground", "--unlock", "--components=secrets"]);
  daemon.stdin.end("keyring password");
  await eventually(() =>
    expect(
      ask(
        collection,
        "org.freedesktop.DBus.Properties.Get",
        "string:org.freedesktop.Secret.Collection",
        "string:Locked",
      ),
    ).toContain("false"),
  );
  return {
    env,
    daemon,
    contents: () => run("secret-tool", ["search", "--all", "service", "outturn"]),
    lock: () =>
      ask("/org/freedesktop/secrets", "org.freedesktop.Secret.Service.Lock", `array:objpath:${collection}`),
  };
}

describeWithPrograms(
  ["dbus-daemon", "dbus-send", "gnome-keyring-daemon", "secret-tool"],
  "gnome-keyring",
  () => {
    let keyring;
    let oncall;

    beforeAll(async () => {
      keyring = await startKeyring();
      oncall = await plane.addPerson("oncall", ["responder"]);
      expect(await login(oncall, keyring.env)).toMatchObject({ status: 0, stderr: "" });
    });

    const expectTrouble = (result, cause) => {
      expect(result).toMatchObject({ status: 1, json: { error: { code: "keychain_unavailable" } } });
      expect(result.json.error.message).toMatch(cause);
    };

    test("holds the login token, which no file does, and two homes share nothing", async () => {
      const { env } = keyring;
      const { token } = await oncall.json(["token"], { env });
      expect(keyring.contents()).toContain(token);
      expect(existsSync(tokenFile(oncall))).toBe(false);
      expect(readFileSync(oncall.profile.path("freeze.token"), "utf8")).not.toBe(token);

      const viewer = await plane.addPerson("viewer", ["viewer"]);
      await login(viewer, env);
      expect(keyring.contents().match(/^secret = /gm)).toHaveLength(2);
      await viewer.json(["logout"], { env });
      expect(keyring.contents().match(/^secret = .*/gm)).toEqual([`secret = ${token}`]);
    });

    test("out of this shell's reach is not taken for being logged out", async () => {
      expectTrouble(await oncall.run(["status", "--json"]), /cannot be reached/);
    });

    test("F9 a keychain that never answers is named within seconds, and does not stop a freeze", async () => {
      const { env, daemon } = keyring;
      daemon.kill("SIGSTOP");
      const asking = oncall.run(["status", "--json"], { env });
      expect(await oncall.json(["freeze"], { env })).toMatchObject({ state: "active" });
      expectTrouble(await asking, /did not answer/);
      daemon.kill("SIGCONT");
    });

    test("F9 a locked keychain is not taken for an empty one, and does not stop a freeze", async () => {
      const { env } = keyring;
      keyring.lock();
      expectTrouble(await oncall.run(["status", "--json"], { env }), /locked/);
      expectTrouble(await login(oncall, env, "--json"), /locked/);
      expect(existsSync(tokenFile(oncall))).toBe(false);
      expect(await oncall.json(["freeze"], { env })).toMatchObject({ state: "active" });
      expect(await oncall.json(["keys", "show"], { env })).toMatchObject({ public_key: oncall.key.line });

      expect((await login(oncall, env, "--no-keychain")).status).toBe(0);
      expect(await oncall.json(["status"], { env })).toMatchObject({ person: "oncall" });
    });
  },
);
