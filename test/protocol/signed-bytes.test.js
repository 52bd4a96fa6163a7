import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { canonical, hashOf } from "../../src/lib/base/canonical.ts";
import { recoveryKeyOf } from "../../src/lib/crypto/recovery-code.ts";
import { parsePublicKey } from "../../src/lib/crypto/ssh-keys.ts";
import { signSshsig } from "../../src/lib/crypto/sshsig.ts";
import { bodyDigest, GENESIS, linkHash } from "../../src/lib/protocol/formats/audit-chain.ts";
import { signDecision, verifyDecision } from "../../src/lib/protocol/formats/statement.ts";
import { scratchFolder } from "../support/command.js";
import { startPlane } from "../support/plane.js";
import { describeWithPrograms } from "../support/programs.js";

// Stored signatures and hashes must verify for ever, so these bytes may never change.
const STATEMENT = {
  plane: "SHA256:plane",
  kind: "confirm",
  subject: "01920000-0000-7000-8000-00000000000a",
  hash: "ab".repeat(32),
  person: "ops",
  expires_at: "2027-01-31T09:00:00.000Z",
};
const LINE =
  `{"expires_at":"2027-01-31T09:00:00.000Z","hash":"${"ab".repeat(32)}","kind":"confirm","person":"ops",` +
  `"plane":"SHA256:plane","subject":"01920000-0000-7000-8000-00000000000a","version":1}\n`;

const zeroKey = recoveryKeyOf("0".repeat(52));
const sign = async (message) => signSshsig(zeroKey, message);
const sha256 = (text) => createHash("sha256").update(text).digest("hex");

test("the bytes of a statement and its signature are pinned", async () => {
  const signed = await signDecision(STATEMENT, sign);
  expect(signed.slice(0, LINE.length)).toBe(LINE);
  expect(signed.slice(LINE.length)).toMatchInlineSnapshot(`
    "-----BEGIN SSH SIGNATURE-----
    U1NIU0lHAAAAAQAAADMAAAALc3NoLWVkMjU1MTkAAAAgO2onvM62pC1io6jQKm8Nc2UyFX
    cd4kOmOsBIoYtZ2ikAAAAQZGVjaXNpb25Ab3V0dHVybgAAAAAAAAAGc2hhNTEyAAAAUwAA
    AAtzc2gtZWQyNTUxOQAAAEBnTR6a6PnnkzpHoWKzmYI1TWTBCR4WWFK66/DyLdJPyXz8aR
    PviA6OBaYyYd4C2XsA5DSe7bSqsHDfogKWlNkH
    -----END SSH SIGNATURE-----
    "
  `);
});

test("the bytes under an effect's hash and a link of the chain are pinned", () => {
  expect(hashOf({ b: [1, "é"], a: null })).toBe(sha256('{"a":null,"b":[1,"é"]}'));
  const digest = bodyDigest("salt", canonical({ visible_to: "plane" }));
  expect(digest).toBe(sha256('salt{"visible_to":"plane"}'));
  expect(linkHash(GENESIS, { seq: 1, at: STATEMENT.expires_at, type: "login" }, digest)).toBe(
    sha256(`${"0".repeat(64)}\n1\n2027-01-31T09:00:00.000Z\nlogin\n${digest}`),
  );
});

test.each([
  ["a field more", LINE.replace('"hash"', '"extra":"x","hash"')],
  ["a field twice", LINE.replace('"kind"', '"kind":"lift","kind"')],
  ["another version", LINE.replace(":1}", ":2}")],
  ["other spacing", LINE.replace(":", ": ")],
  ["no line feed", LINE.trim()],
])("a statement with %s is refused, however well it is signed", async (_title, line) => {
  const signed = line + (await sign(line));
  expect(() => verifyDecision(signed, {})).toThrow("does not count");
});

describeWithPrograms(["ssh-keygen"], "OpenSSH", () => {
  const cwd = scratchFolder();
  const keygen = (words, input) =>
    spawnSync("ssh-keygen", words.split(" "), { cwd, input, encoding: "utf8" });

  test("ssh-keygen -Y verify accepts a stored decision, and no other statement", async () => {
    const plane = await startPlane();
    await plane.ops.signed(["agents", "add", "mail"]);
    const { items } = await plane.ops.call("GET /v1/audit", { query: { type: "agent.add" } });
    const [statement, signature] = items[0].signatures[0].split(/(?<=\n)(?=-----BEGIN)/);
    writeFileSync(join(cwd, "signers"), `ops ${plane.ops.key.line}\n`);
    writeFileSync(join(cwd, "decision.sig"), signature);

    const verify = (text) => keygen("-Y verify -f signers -I ops -n decision@outturn -s decision.sig", text);
    expect(verify(statement)).toMatchObject({
      status: 0,
      stdout: expect.stringContaining(plane.ops.key.fingerprint),
    });
    expect(verify(statement.replace("confirm", "approve")).status).not.toBe(0);
    expect(JSON.parse(statement).hash).toBe(hashOf(items[0].effect));
  });

  test("what ssh-keygen signs counts under our namespace, and under no other", () => {
    keygen("-q -t ed25519 -f key -N ");
    const { fingerprint } = parsePublicKey(readFileSync(join(cwd, "key.pub"), "utf8"));
    const signedUnder = (namespace) => LINE + keygen(`-Y sign -f key -n ${namespace}`, LINE).stdout;
    expect(verifyDecision(signedUnder("decision@outturn"), STATEMENT).key.fingerprint).toBe(fingerprint);
    expect(() => verifyDecision(signedUnder("git"), STATEMENT)).toThrow("namespace");
  });
});
