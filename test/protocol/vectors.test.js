import { readdirSync } from "node:fs";
import { domainToASCII } from "node:url";
import { expect, test } from "vitest";
import { canonical } from "../../src/lib/base/canonical.ts";
import { prepareSeal } from "../../src/lib/client/sealing.ts";
import { CREDENTIAL_LABEL, MANAGE_TOKEN_LABEL, unseal } from "../../src/lib/crypto/seal.ts";
import { parseBinding } from "../../src/lib/protocol/formats/binding.ts";
import { canonicalHost, registrableDomain } from "../../src/lib/protocol/model/hosts.ts";
import { describeWithVectors, readVector, vectorPath } from "../support/vectors.js";

const [hex, base64] = ["hex", "base64"].map((encoding) => (text) => Buffer.from(text, encoding));

describeWithVectors("published vectors", () => {
  test("a seal made by the Outturn platform opens, and only with its own label and binding", async () => {
    const vector = JSON.parse(readVector("outturn-seal.json"));
    const [binding, sealed] = [base64(vector.binding), base64(vector.sealed)];
    const open = (label, bound) => unseal(vector.private_key, label, bound, sealed);
    expect(CREDENTIAL_LABEL).toBe(vector.info);
    expect(String(await open(CREDENTIAL_LABEL, binding))).toBe(vector.plaintext);
    const moved = Buffer.from(String(binding).replace("books", "crook"));
    await expect(open(CREDENTIAL_LABEL, moved)).rejects.toMatchObject({ code: "seal_invalid" });
    await expect(open(MANAGE_TOKEN_LABEL, binding)).rejects.toMatchObject({ code: "seal_invalid" });
  });

  test("our seal has the platform's binding, byte for byte, and opens with its key", async () => {
    const vector = JSON.parse(readVector("outturn-seal.json"));
    const { hosts, workspaces, credential } = parseBinding(base64(vector.binding));
    const ours = await prepareSeal(vector.public_key, { name: "books", hosts, workspaces })(vector.plaintext);
    expect(String(base64(ours.binding)).replace(ours.id, credential)).toBe(String(base64(vector.binding)));
    expect(base64(ours.sealed)).toHaveLength(base64(vector.sealed).length);
    const opened = await unseal(vector.private_key, vector.info, base64(ours.binding), base64(ours.sealed));
    expect(String(opened)).toBe(vector.plaintext);
  });

  test("RFC 9180: base mode, X25519, HKDF-SHA256, AES-256-GCM", async () => {
    const { skRm, info, enc, encryptions } = JSON.parse(readVector("hpke/base-x25519-sha256-aes256gcm.json"));
    // A seal is a single shot, which is the encryption with sequence number 0.
    const [{ aad, ct, pt }] = encryptions;
    expect(await unseal(skRm, String(hex(info)), hex(aad), hex(enc + ct))).toEqual(hex(pt));
  });

  test("RFC 8785", () => {
    const files = readdirSync(vectorPath("jcs/input"));
    expect(files).toHaveLength(6);
    for (const file of files) {
      expect(canonical(JSON.parse(readVector(`jcs/input/${file}`))), file).toBe(
        readVector(`jcs/output/${file}`),
      );
    }
  });

  test("the Public Suffix List's registrable domains", () => {
    const cases = readVector("psl/tests.txt")
      .split("\n")
      .filter((line) => line && !line.startsWith("//"));
    expect(cases).toHaveLength(78);
    for (const [host, domain] of cases.map((line) => line.split(" "))) {
      const found = registrableDomain(canonicalHost(host) ?? host);
      expect(found, host).toBe(domain === "null" ? null : domainToASCII(domain));
    }
  });
});
