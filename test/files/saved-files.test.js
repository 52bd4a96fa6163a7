import { X509Certificate } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { parseJson } from "../../src/lib/base/text.ts";
import { backupDecrypter } from "../../src/lib/cli/features/host/backup-encryption.ts";
import { readFingerprint } from "../../src/lib/cli/features/keys/key-argument.ts";
import { readNewPassphraseFile } from "../../src/lib/cli/signing/passphrase-file.ts";
import { readCheckpointFile } from "../../src/lib/client/checkpoints.ts";
import { inspectSshKey } from "../../src/lib/client/ssh-key-file.ts";
import { canUnlockSshKey } from "../../src/lib/client/ssh-keygen.ts";
import { readClientKey, readPrivateClientKey } from "../../src/lib/crypto/client-key.ts";
import { SettingsFile } from "../../src/lib/enforce/agents/settings-file.ts";
import { parseBindingsFile } from "../../src/lib/files/bindings-file.ts";
import { readConfigFolder } from "../../src/lib/files/config/read.ts";
import { parseEnvFile } from "../../src/lib/files/env-file.ts";
import { readPlaneConfig } from "../../src/lib/files/plane-config.ts";
import { readServerTls } from "../../src/lib/files/plane-tls.ts";
import { readPolicyFile } from "../../src/lib/files/policy-file.ts";
import { readSkillFolder } from "../../src/lib/files/skill-folder.ts";
import { readUserText } from "../../src/lib/files/user-files.ts";
import { PostgresUrl } from "../../src/lib/net/postgres-url.ts";
import { trustedCertificates } from "../../src/lib/net/trust.ts";
import { packParcel } from "../../src/lib/protocol/formats/parcel.ts";
import { ParcelCollector, parcelBlock } from "../../src/lib/protocol/formats/parcel-text.ts";
import { draftFromOpenApi } from "../../src/lib/skills/import/openapi.ts";
import { parseSkill } from "../../src/lib/skills/parse.ts";
import { scratchFolder } from "../support/command.js";
import { newKeyPair } from "../support/key-pair.js";
import { newKey, PASSPHRASE } from "../support/person.js";
import { describeWithPrograms } from "../support/programs.js";
import { sshKey } from "../support/ssh.js";
import { createAuthority } from "../support/tls.js";

const authority = createAuthority();
afterAll(authority.remove);
const server = authority.issue();
const client = newKeyPair("ec", { namedCurve: "P-256" });
const CHECKPOINT = "eyJhbGciOiJFZERTQSJ9.eyJzZXEiOjF9.c2lnbmVk";

const json = (value) => `${JSON.stringify(value, null, 2)}\n`;
const fromText = (parse) => async (path) => parse(await readUserText(path, 2 ** 20), path);

/** By kind of file: its name, a clean sample, and what the commands read it with. */
const FILES = {
  "a skill": [
    "SKILL.md",
    "---\nname: books\ndescription: Счета 请求书\nhosts:\n  - books.test\n---\n",
    (path) => {
      const { name, description, hosts } = parseSkill(readSkillFolder(dirname(path)));
      return { name, description, hosts };
    },
  ],
  "a policy": [
    "policy.yaml",
    "name: small\nselect:\n  act: charge\nwhen:\n  - {field: city, op: in, value: [東京]}\ncaps: {per_turn: 5, per_day: 9}\n",
    readPolicyFile,
  ],
  "a folder to apply": [
    "outturn.yaml",
    "# Агенты\nagents:\n  mail:\n    egress:\n      - host: mail.test\n",
    (path) => readConfigFolder(dirname(path)),
  ],
  "a .env file": [
    ".env",
    "# Ключи\nA=one\nexport B='пароль two'\n",
    fromText((text) =>
      [...parseEnvFile(text, "f")].map(([name, { value, ambiguity }]) => [name, value, ambiguity]),
    ),
  ],
  bindings: ["bindings.yaml", "# 密钥\nA:\n  hosts:\n    - a.test\n", fromText(parseBindingsFile)],
  "an OpenAPI document": [
    "api.yaml",
    "openapi: 3.0.0\ninfo:\n  title: 请求书\nservers:\n  - url: https://a.test\npaths:\n  /a:\n    post: {}\n",
    fromText((text) => draftFromOpenApi(text, { name: "a" })),
  ],
  "a bundle": [
    "bundle.txt",
    parcelBlock("bundle", packParcel("bundle", CHECKPOINT)),
    fromText((text) => new ParcelCollector("bundle").add(text).parcels()),
  ],
  "a passphrase": ["passphrase.txt", "правильная horse\n", readNewPassphraseFile],
  "a public key": ["id.pub", `${newKey().line} дежурный@host\n`, readFingerprint],
  "a client key's PEM": [
    "key.pem",
    client.publicKey.export({ format: "pem", type: "spki" }),
    fromText(readClientKey),
  ],
  "a client key's JWK": [
    "key.json",
    json(client.publicKey.export({ format: "jwk" })),
    fromText(readClientKey),
  ],
  "a private client key": [
    "key.pem",
    client.privateKey.export({ format: "pem", type: "pkcs8" }),
    fromText((text) => readPrivateClientKey(text).export({ format: "jwk" })),
  ],
  "a CA file": [
    "ca.pem",
    `# Удостоверяющий центр\n${authority.ca}`,
    (path) => new X509Certificate(trustedCertificates(path).at(-1)).fingerprint256,
  ],
  "a TLS certificate and key": [
    "tls.pem",
    server.cert + server.key,
    (path) => new X509Certificate(readServerTls("", { tls_cert: path, tls_key: path }).cert).fingerprint256,
  ],
  "a sealed credential": ["sealed.json", json({ name: "a", revision: "версия" }), fromText(parseJson)],
  "a checkpoint": ["checkpoint.txt", `${CHECKPOINT}\n`, readCheckpointFile],
  "a backup's identity": [
    "age.txt",
    "# Ключ\nAGE-SECRET-KEY-1QQ\n",
    (path) => backupDecrypter(undefined, path),
  ],
  "a database's URL": [
    "url.txt",
    "postgres://ops@localhost/a\n",
    fromText((text) => new PostgresUrl(text).reveal()),
  ],
  "plane.json": [
    "plane.json",
    json({ listen: "127.0.0.1", port: 1, gateway_port: 2 }),
    (path) => readPlaneConfig(dirname(path)),
  ],
  "Claude Code's settings": [
    "settings.json",
    json({ language: "日本語" }),
    (path) => new SettingsFile(path, ["PreToolUse"], { title: "Claude Code" }).settings,
  ],
};

const HARMLESS = {
  "a byte-order mark": (text) => `\ufeff${text}`,
  CRLF: (text) => text.replaceAll("\n", "\r\n"),
  "a byte-order mark and CRLF": (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`,
  "CR alone": (text) => text.replaceAll("\n", "\r"),
  "no final line ending": (text) => text.trimEnd(),
  "blank lines": (text) => `\n${text.replaceAll("\n", "\n\n")}\n`,
  "spaces after each line": (text) => text.replaceAll("\n", "  \n"),
  "UTF-16, as PowerShell writes it": (text) =>
    Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le"),
  "big-endian UTF-16": (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
};

const root = scratchFolder();
let count = 0;

async function read(kind, change = (text) => text, otherName = undefined) {
  const [name, sample, reader] = FILES[kind];
  const path = join(root, `папка ${++count}`, otherName ?? name);
  mkdirSync(dirname(path));
  writeFileSync(path, change(sample));
  return reader(path);
}

describe.each(Object.keys(FILES))("%s", (kind) => {
  // A space may be part of a passphrase.
  const variants = Object.keys(HARMLESS).filter(
    (name) => kind !== "a passphrase" || !name.includes("spaces"),
  );

  test.each(variants)("reads the same with %s", async (variant) => {
    expect(await read(kind, HARMLESS[variant])).toEqual(await read(kind));
  });

  test("is refused by name as UTF-16 with no byte-order mark", async () => {
    await expect(read(kind, (text) => Buffer.from(text, "utf16le"))).rejects.toThrow("UTF-16");
  });
});

const indented = (text) => text.replace(/^/gm, "    ");
const replacing = (pattern, replacement) => (text) => text.replace(pattern, replacement);
const inCapitals = (pattern) => replacing(pattern, (found) => found.toUpperCase());
const withLatin1Line = (text) => Buffer.concat([Buffer.from(text), Buffer.from("# café\n", "latin1")]);

test.each(
  [
    ["a skill", "capitals in its host and file name", inCapitals("books.test"), "Skill.MD"],
    ["a policy", "capitals in its name", inCapitals("small")],
    ["a folder to apply", "capitals in a name and host", inCapitals(/mail(\.test)?/g), "Outturn.YML"],
    ["a bundle", "lower case", (text) => text.toLowerCase()],
    ["a backup's identity", "lower case", (text) => text.toLowerCase()],
    ["a checkpoint", "--json around it", (text) => json({ seq: 1, checkpoint: text.trim() })],
    ["a CA file", "a comment in Windows-1252", withLatin1Line],
    ...[
      "a policy",
      "a .env file",
      "a public key",
      "a client key's PEM",
      "a CA file",
      "a TLS certificate and key",
    ].map((kind) => [kind, "every line indented", indented, undefined]),
  ].map(([kind, title, change, name]) => [kind, title, change, name]),
)("%s reads the same with %s", async (kind, _title, change, name) => {
  expect(await read(kind, change, name)).toEqual(await read(kind));
});

test.each([
  ["a .env file", "Windows-1252", withLatin1Line, /line 4 is in another encoding/],
  ["a skill", "Windows-1252", withLatin1Line, /SKILL.md is not UTF-8 text: line 7/],
  ["a skill", "capitals in its name", inCapitals("books"), /SKILL.md:2: name .* lower-case/],
  ["a skill", "a key in capitals", replacing("hosts", "Hosts"), /SKILL.md:4.*Hosts/],
  ["a policy", "a key in capitals", replacing("act", "Act"), /Line 3 .*Act/],
  ["a folder to apply", "a key in capitals", replacing("egress", "Egress"), /Line [45] .*Egress/],
  ["bindings", "a key in capitals", replacing("hosts", "Hosts"), /Line 2 .*hosts/i],
  ["bindings", "tabs", replacing(/^ +/gm, "\t"), /Line 3 .*not tabs/],
  ["a policy", "tabs", replacing(/^ +/gm, "\t"), /Line 3 .*not tabs/],
  ["a policy", "no name", replacing("name: small\n", ""), /name: is missing; add it/],
  ...["a policy", "an OpenAPI document"].flatMap((kind) => [
    [kind, "a code fence", (text) => `\`\`\`yaml\n${text}\`\`\`\n`, /Remove the lines with ```/],
    [kind, "a no-break space after a colon", replacing(": ", ":\u00a0"), /Line 1 has a no-break space/],
  ]),
  ["an OpenAPI document", "no-break indents", replacing(/^ +/gm, "\u00a0\u00a0"), /Line 3 .*no-break spaces/],
  ["a CA file", "DER", () => new X509Certificate(authority.ca).raw, /DER form/],
  ["a checkpoint", "nothing in it", () => "", /holds no checkpoint/],
  ["a checkpoint", "a second one", (text) => `${text}${CHECKPOINT}2`, /holds 2 checkpoints/],
  ["a passphrase", "a space after it", HARMLESS["spaces after each line"], /ends with a space/],
  ["a passphrase", "a second line", (text) => text + text, /has 2 lines/],
  ["plane.json", "a trailing comma", replacing(": 2", ": 2,"), /not valid JSON at line 5/],
  ["Claude Code's settings", "a comment", replacing("{", "{\n  // mine"), /not valid JSON at line 2/],
])("%s with %s is refused, with the cause", async (kind, _title, change, cause) => {
  await expect(read(kind, change)).rejects.toThrow(cause);
});

describeWithPrograms(["ssh-keygen"], "an SSH key", () => {
  test("that ssh-keygen cannot read as it was saved is refused, with how to save it", async () => {
    const { path } = sshKey("ed25519");
    writeFileSync(path, HARMLESS["a byte-order mark and CRLF"](readFileSync(path, "utf8")));
    await expect(canUnlockSshKey(await inspectSshKey(path), PASSPHRASE)).rejects.toThrow("LF line endings");
  });
});
