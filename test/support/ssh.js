import { execFileSync, spawn } from "node:child_process";
import { hash, sign } from "node:crypto";
import { once } from "node:events";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { parsePublicKey } from "../../src/lib/crypto/ssh-keys.ts";
import { SshReader, sshStrings, uint32 } from "../../src/lib/crypto/ssh-wire.ts";
import { armorSignature, NAMESPACE } from "../../src/lib/crypto/sshsig.ts";
import { atEnd, cleanEnv, eventually, scratchFolder } from "./command.js";
import { newKeyPair } from "./key-pair.js";
import { PASSPHRASE, Person } from "./person.js";

export const SK_ED25519 = "sk-ssh-ed25519@openssh.com";
export const SK_ECDSA = "sk-ecdsa-sha2-nistp256@openssh.com";

export const sshKeygen = (words, input) =>
  execFileSync("ssh-keygen", words, { input, encoding: "utf8", stdio: "pipe", env: cleanEnv() });

/** A key made by the real ssh-keygen. */
export function sshKey(type, passphrase = PASSPHRASE, ...more) {
  const path = join(scratchFolder(), "id key");
  sshKeygen(["-q", "-t", type, "-a", "1", "-N", passphrase, "-f", path, ...more]);
  return { path, text: readFileSync(`${path}.pub`, "utf8") };
}

/** A home with no key yet. */
export function emptyHome(name) {
  const person = Object.assign(new Person(), { name });
  writeFileSync(person.passphraseFile, PASSPHRASE);
  return person;
}

function mpint(bytes) {
  const digits = bytes.subarray(bytes.findIndex((byte) => byte !== 0));
  return digits[0] > 0x7f ? Buffer.concat([Buffer.alloc(1), digits]) : digits;
}

/** What a FIDO2 key would do, in software. */
export function securityKey(type = SK_ED25519, application = "ssh:ops") {
  const isEcdsa = type === SK_ECDSA;
  const { privateKey } = isEcdsa ? newKeyPair("ec", { namedCurve: "P-256" }) : newKeyPair("ed25519");
  const { x, y = "" } = privateKey.export({ format: "jwk" });
  const point = Buffer.concat([Buffer.from(x, "base64url"), Buffer.from(y, "base64url")]);
  const fields = isEcdsa ? ["nistp256", Buffer.concat([Buffer.of(4), point])] : [point];
  const blob = sshStrings(type, ...fields, application);
  const line = `${type} ${blob.toString("base64")}`;

  function signData(data, { flags = 0x01, signedFlags = flags, signedFor = application } = {}) {
    const counter = uint32(7);
    const signed = Buffer.concat([
      hash("sha256", signedFor, "buffer"),
      Buffer.of(signedFlags),
      counter,
      hash("sha256", data, "buffer"),
    ]);
    const raw = sign(isEcdsa ? "sha256" : null, signed, { key: privateKey, dsaEncoding: "ieee-p1363" });
    const encoded = isEcdsa ? sshStrings(mpint(raw.subarray(0, 32)), mpint(raw.subarray(32))) : raw;
    return Buffer.concat([sshStrings(type, encoded), Buffer.of(flags), counter]);
  }

  const signing =
    ({ namespace = NAMESPACE, ...how } = {}) =>
    async (message) => {
      const magic = Buffer.from("SSHSIG");
      const data = Buffer.concat([
        magic,
        sshStrings(namespace, "", "sha512", hash("sha512", message, "buffer")),
      ]);
      return armorSignature(
        Buffer.concat([magic, uint32(1), sshStrings(blob, namespace, "", "sha512", signData(data, how))]),
      );
    };

  /** The handle that ssh-keygen would have written, with no passphrase. */
  function handleFile(flags) {
    const secret = Buffer.concat([
      uint32(1),
      uint32(1),
      blob,
      Buffer.of(flags),
      sshStrings("handle", "", ""),
    ]);
    const padding = Buffer.of(1, 2, 3, 4, 5, 6, 7).subarray(0, -secret.length & 7);
    const bytes = Buffer.concat([
      Buffer.from("openssh-key-v1\0"),
      sshStrings("none", "none", ""),
      uint32(1),
      sshStrings(blob, Buffer.concat([secret, padding])),
    ]);
    const [path, label] = [join(scratchFolder(), "id_sk"), "OPENSSH PRIVATE KEY"];
    writeFileSync(path, `-----BEGIN ${label}-----\n${bytes.toString("base64")}\n-----END ${label}-----\n`, {
      mode: 0o600,
    });
    return path;
  }

  return {
    line,
    blob,
    fingerprint: parsePublicKey(line).fingerprint,
    signData,
    signing,
    sign: signing(),
    handleFile,
  };
}

/** Speaks enough of the agent protocol for ssh-keygen to sign with a software security key. */
export async function securityKeyAgent(key) {
  const [LIST, LISTED, SIGN, SIGNED, FAILURE] = [11, 12, 13, 14, 5];
  const agent = { env: { SSH_AUTH_SOCK: join(scratchFolder(), "agent") }, flags: 0x01, asked: 0 };
  function answer(request) {
    const type = request.take(1)[0];
    if (type === LIST) return [Buffer.of(LISTED), uint32(1), sshStrings(key.blob, "")];
    if (type !== SIGN) return [Buffer.of(FAILURE)];
    agent.asked += 1;
    request.string();
    return [Buffer.of(SIGNED), sshStrings(key.signData(request.string(), { flags: agent.flags }))];
  }
  const server = createServer((socket) => {
    let held = Buffer.alloc(0);
    socket.on("data", (bytes) => {
      held = Buffer.concat([held, bytes]);
      if (held.length < 4 || held.length < 4 + held.readUInt32BE()) return;
      socket.write(sshStrings(Buffer.concat(answer(new SshReader(held.subarray(4))))));
      held = Buffer.alloc(0);
    });
  }).listen(agent.env.SSH_AUTH_SOCK);
  await once(server, "listening");
  atEnd(() => server.close());
  return agent;
}

/** A real ssh-agent that holds the key under `ssh-add -c`. `answer` sets what its dialog will say. */
export async function confirmingAgent(path) {
  const folder = scratchFolder();
  const [socket, dialog] = [join(folder, "agent"), join(folder, "dialog")];
  const answer = (yes) => writeFileSync(dialog, `#!/bin/sh\nexit ${yes ? 0 : 1}\n`, { mode: 0o700 });
  answer(true);
  const env = cleanEnv({ SSH_ASKPASS: dialog, SSH_ASKPASS_REQUIRE: "force" });
  const child = spawn("ssh-agent", ["-D", "-a", socket], { env, stdio: "ignore" });
  atEnd(() => child.kill());
  await eventually(() => {
    statSync(socket);
    execFileSync("ssh-add", ["-q", "-c", path], { env: cleanEnv({ SSH_AUTH_SOCK: socket }), stdio: "pipe" });
  });
  return { env: { SSH_AUTH_SOCK: socket }, answer };
}
