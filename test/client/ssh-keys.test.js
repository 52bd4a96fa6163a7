import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { parsePublicKey } from "../../src/lib/crypto/ssh-keys.ts";
import { NAMESPACE, verifySshsig } from "../../src/lib/crypto/sshsig.ts";
import { scratchFolder } from "../support/command.js";
import { isInstalled, onStick } from "../support/offline.js";
import { PASSPHRASE, Person } from "../support/person.js";
import { codeOf, startPlane } from "../support/plane.js";
import {
  confirmingAgent,
  emptyHome,
  SK_ECDSA,
  SK_ED25519,
  securityKey,
  securityKeyAgent,
  sshKey,
  sshKeygen,
} from "../support/ssh.js";

let plane, ops;

beforeAll(async () => {
  plane = await startPlane();
  ops = plane.ops;
});

async function personWith(key, name, roles, on = plane, cosigners = []) {
  await on.ops.change("person.add", { name, key: key.line, roles }, { cosigners });
  return Object.assign(await Person.create(name), { key }).logIn(on);
}

/** Joins with the real commands, from a home that has only an SSH key. */
async function joinWith(file, name, options) {
  const person = emptyHome(name);
  const { public_key } = await person.json(["keys", "use-ssh", file]);
  await ops.change("person.add", { name, key: public_key, roles: ["admin"] });
  await person.signed(
    ["login", plane.url, "--name", name, "--plane", plane.fingerprint, "--no-keychain"],
    options,
  );
  return person;
}

const hasRole = async (name) =>
  (await codeOf(ops.call("GET /v1/roles/{name}", { params: { name } }))) === "allowed";

test.each([SK_ED25519, SK_ECDSA])(
  "O3 %s counts only with a touch, for its own application and this namespace",
  async (type) => {
    const key = securityKey(type);
    const name = type.slice(0, 6);
    const person = await personWith(key, name, ["admin"]);
    const confirm = async ({ id, ...proposal }, how) => {
      const body = await person.decision({ id, ...proposal }, "confirm", {}, { sign: key.signing(how) });
      const online = codeOf(person.call("POST /v1/proposals/{id}/confirm", { params: { id }, body }));
      return [await online, await codeOf(ops.call("POST /v1/offline/decisions", { body }))];
    };
    for (const flags of [0x01, 0x05]) {
      const role = `${name}-${flags}`;
      const proposal = await person.propose("role.set", { name: role });
      for (const how of [
        { flags: 0x00 },
        { flags: 0x04 },
        { flags, signedFlags: 0x00 },
        { namespace: "git" },
        { signedFor: "ssh:" },
      ]) {
        expect(await confirm(proposal, how)).toEqual(["invalid_signature", "invalid_signature"]);
      }
      expect(await hasRole(role)).toBe(false);
      expect(await confirm(proposal, { flags })).toEqual(["allowed", "already_decided"]);
    }
  },
);

test("lifting can be held to security keys, which lesser keys can neither undo nor get round", async () => {
  const own = await startPlane();
  const lifters = [own.ops];
  const required = { key: "lift_security_keys", value: "required" };
  for (const name of ["first", "second"]) {
    expect(await codeOf(own.ops.propose("setting.set", required))).toBe("quorum_unreachable");
    lifters.push(await personWith(securityKey(), name, ["lifter"], own, lifters.slice(1)));
  }
  const [, first, second] = lifters;
  const freeze = await own.ops.freeze();
  await own.ops.vote(freeze);
  await own.ops.change("setting.set", required);
  expect(await codeOf(own.ops.vote(freeze))).toBe("not_eligible");
  expect(await first.vote(freeze)).toMatchObject({ state: "active", can_vote: ["second"] });
  expect(await second.vote(freeze)).toMatchObject({ state: "lifted" });

  expect(await codeOf(own.ops.propose("setting.set", { key: "lift_quorum", value: "3" }))).toBe(
    "quorum_unreachable",
  );
  const leaving = await own.ops.propose("person.remove", { name: "second" });
  expect(JSON.stringify(leaving.effect.safety)).toContain("leaves 1 lifter with one for a quorum of 2");
  for (const [kind, request] of [
    ["key.add", { name: "ops", key: securityKey().line }],
    ["setting.set", { ...required, value: "optional" }],
  ]) {
    const proposal = await own.ops.propose(kind, request);
    expect(await own.ops.confirm(proposal)).toMatchObject({ remaining_approvals: 2 });
    expect(await first.confirm(proposal)).toMatchObject({ state: "pending" });
    expect(await second.confirm(proposal)).toMatchObject({ state: "confirmed" });
  }
  expect(await own.ops.json(["audit", "verify"])).toMatchObject({ ok: true });
});

describe.skipIf(!isInstalled("ssh-keygen"))("with OpenSSH (skipped where it is not installed)", () => {
  test.each(["ed25519", "ecdsa"])("what ssh-keygen signs with %s verifies", (type) => {
    const { path, text } = sshKey(type, "");
    expect(sshKeygen(["-l", "-f", path])).toContain(parsePublicKey(text).fingerprint);
    // Enough of them that ECDSA's numbers come with and without a leading zero.
    for (let count = 0; count < 12; count += 1) {
      const signature = sshKeygen(["-Y", "sign", "-n", NAMESPACE, "-f", path], `yes ${count}`);
      expect(verifySshsig(signature, `yes ${count}`).line).toBe(parsePublicKey(text).line);
      expect(() => verifySshsig(signature, "no")).toThrow("does not match");
    }
  });

  test.each([SK_ED25519, SK_ECDSA])(
    "ssh-keygen takes the software-made %s of these tests as genuine",
    async (type) => {
      const key = securityKey(type);
      const [signers, signature] = [onStick(`ops ${key.line}\n`), onStick(await key.sign("yes"))];
      expect(
        sshKeygen(["-Y", "verify", "-f", signers, "-I", "ops", "-n", NAMESPACE, "-s", signature], "yes"),
      ).toContain("Good");
      expect(sshKeygen(["-y", "-f", key.handleFile(0x01)])).toContain(key.line);
    },
  );

  test("use-ssh refuses a key that would sign unasked, or that the plane would not take", async () => {
    const person = emptyHome("new");
    const bare = sshKey("ed25519", "").path;
    for (const [file, cause] of [
      [bare, "has no passphrase"],
      [`${bare}.pub`, "has no passphrase"],
      [sshKey("ecdsa", "", "-m", "PEM").path, "OpenSSH's format"],
      [securityKey().handleFile(0x00), "no-touch-required"],
      [sshKey("ecdsa", PASSPHRASE, "-b", "384").path, "That type of key cannot sign here"],
    ]) {
      const { status, stderr } = await person.run(["keys", "use-ssh", file]);
      expect([status, stderr]).toEqual([2, expect.stringContaining(cause)]);
    }
    expect(existsSync(join(person.home, "key.pub"))).toBe(false);
    const key = securityKey(SK_ECDSA);
    const file = key.handleFile(0x01);
    expect(await person.json(["keys", "use-ssh", file])).toEqual({
      public_key: key.line,
      fingerprint: key.fingerprint,
    });
    expect((await ops.run(["keys", "use-ssh", file, "--json"])).json.error.code).toBe("already_exists");
  });

  test("a key file's passphrase is the yes, even where an agent holds the key", async () => {
    const { path } = sshKey("ecdsa", "");
    const { env } = await confirmingAgent(path);
    sshKeygen(["-p", "-a", "1", "-N", PASSPHRASE, "-f", path]);
    const person = await joinWith(path, "filed");
    const terminal = person.terminal(["roles", "set", "by-file"], { env });
    await terminal.sees("Passphrase to confirm");
    terminal.type("wrong\r");
    await terminal.sees("Passphrase to confirm", 2);
    expect(await hasRole("by-file")).toBe(false);
    terminal.type(`${PASSPHRASE}\r`);
    expect(await terminal.exited).toBe(0);
    expect(await hasRole("by-file")).toBe(true);

    sshKeygen(["-p", "-P", PASSPHRASE, "-N", "", "-f", path]);
    await expect(person.signed(["roles", "set", "unguarded"])).rejects.toThrow("has no passphrase");
  });

  test("a script's passphrase must be right even where an agent would sign, and is said to go unchecked otherwise", async () => {
    const { path } = sshKey("ed25519", "");
    const { env } = await confirmingAgent(path);
    sshKeygen(["-p", "-a", "1", "-N", PASSPHRASE, "-f", path]);
    const person = await joinWith(`${path}.pub`, "scripted", { env });
    const guess = () =>
      person.run(["roles", "set", "guessed", "--passphrase-file", onStick("a guess")], { env });
    expect(await guess()).toMatchObject({ status: 2, stderr: expect.stringContaining("not the passphrase") });
    expect(await hasRole("guessed")).toBe(false);
    rmSync(path);
    expect(await guess()).toMatchObject({
      status: 0,
      stderr: expect.stringContaining("whatever ssh-agent asks"),
    });
  });

  test("a script's passphrase is never offered to a security key as its PIN", async () => {
    const [person, key, folder] = [emptyHome("pinned"), securityKey(), scratchFolder()];
    await person.json(["keys", "use-ssh", key.handleFile(0x05)]);
    // It stands in for the hardware, and keeps what it is given.
    writeFileSync(join(folder, "ssh-keygen"), `#!/bin/sh\ncat > "${folder}/given"\nexit 1\n`, {
      mode: 0o700,
    });
    const login = ["login", plane.url, "--name", "pinned", "--plane", plane.fingerprint, "--no-keychain"];
    const env = { PATH: `${folder}:${process.env.PATH}` };
    await expect(person.signed(login, { env })).rejects.toThrow("ssh-keygen did not sign");
    expect(readFileSync(join(folder, "given"), "utf8")).toBe("\n");
  });

  test("through ssh-agent, nothing is signed until both the person and the agent say yes", async () => {
    const { path } = sshKey("ed25519", "");
    const { env, answer } = await confirmingAgent(path);
    rmSync(path);
    const person = await joinWith(`${path}.pub`, "agented", { env });
    expect(
      (await person.run(["roles", "set", "by-agent", "--json"], { env, input: "y\n" })).json.error.code,
    ).toBe("signature_required");
    for (const [keys, agentAgrees, status] of [
      ["\r", true, 1],
      ["y\r", false, 1],
      ["y\r", true, 0],
    ]) {
      expect(await hasRole("by-agent")).toBe(false);
      answer(agentAgrees);
      const terminal = person.terminal(["roles", "set", "by-agent"], { env });
      await terminal.sees("Use your SSH key to confirm?");
      terminal.type(keys);
      expect(await terminal.exited).toBe(status);
    }
    expect(await hasRole("by-agent")).toBe(true);

    // While ssh-keygen has the terminal, as for a PIN, no progress is drawn over its question.
    const folder = scratchFolder();
    const asking = `#!/bin/sh\n[ "$2" = -Y ] && printf "PIN: " >&2 && sleep 1.5 && echo given >&2\nPATH=\${PATH#*:} exec ssh-keygen "$@"\n`;
    writeFileSync(join(folder, "ssh-keygen"), asking, { mode: 0o755 });
    const PATH = `${folder}:${env.PATH ?? process.env.PATH}`;
    const terminal = person.terminal(["roles", "set", "by-pin"], { env: { ...env, PATH } });
    await terminal.sees("Use your SSH key to confirm?");
    terminal.type("y\r");
    expect(await terminal.exited).toBe(0);
    expect(terminal.raw()).toMatch(/PIN: given/);
  });

  test("a lifter rotates to a security key with the quorum, and the record verifies with every type of key", async () => {
    const oncall = await plane.addPerson("oncall", ["lifter"]);
    const key = securityKey();
    const agent = await securityKeyAgent(key);
    const freeze = await ops.freeze();
    const rotate = (...more) =>
      oncall.run(["keys", "rotate", "--passphrase-file", oncall.passphraseFile, "--json", ...more], agent);
    const waiting = await rotate("--ssh", onStick(key.line));
    expect(waiting.status, waiting.stderr).toBe(6);
    expect((await rotate()).json.proposal.id).toBe(waiting.json.proposal.id);
    expect((await rotate("--ssh", onStick(securityKey().line))).stderr).toContain("--restart");
    await ops.confirm(await ops.call("GET /v1/proposals/{id}", { params: { id: waiting.json.proposal.id } }));

    agent.flags = 0x00;
    expect((await rotate()).stderr).toContain("without a touch");
    expect(readFileSync(join(oncall.home, "key.pub"), "utf8")).toBe(oncall.key.line);
    agent.flags = 0x01;
    expect((await rotate()).json).toMatchObject({
      changed: true,
      fingerprint: key.fingerprint,
      revoked: oncall.key.fingerprint,
    });
    expect(await codeOf(oncall.call("GET /v1/status"))).toBe("invalid_token");
    expect((await oncall.json(["keys", "list"])).items).toMatchObject([
      { type: SK_ED25519, in_this_home: true },
    ]);
    expect(readdirSync(join(oncall.home, "retired-keys"))).toHaveLength(1);

    await ops.vote(freeze);
    expect(await oncall.signed(["unfreeze", freeze.id, "--hash", freeze.hash], agent)).toMatchObject({
      state: "lifted",
    });
    expect(await ops.json(["audit", "verify"])).toMatchObject({ ok: true });
  });
});

test("a member revokes a key of their own, and rotates on each plane that their home knows", async () => {
  const member = await plane.addPerson("member", ["member"]);
  const spare = securityKey();
  await member.change("key.add", { name: "member", key: spare.line });
  await member.signed(["keys", "revoke", spare.fingerprint]);
  const other = await startPlane();
  await other.ops.change("person.add", { name: "guest", key: member.key.line, roles: ["viewer"] });
  await member.signed([
    "login",
    other.url,
    "--name",
    "guest",
    "--plane",
    other.fingerprint,
    "--profile",
    "other",
    "--no-keychain",
  ]);

  const { fingerprint } = await member.signed(["keys", "rotate"]);
  for (const profile of ["default", "other"]) {
    expect((await member.json(["keys", "list", "--profile", profile])).items).toMatchObject([
      { fingerprint, in_this_home: true },
    ]);
  }
});
