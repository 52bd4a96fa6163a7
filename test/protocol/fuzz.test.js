import { Readable } from "node:stream";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { readDecimal } from "../../src/lib/base/decimal.ts";
import { Refusal } from "../../src/lib/base/errors.ts";
import { parseJson } from "../../src/lib/base/text.ts";
import { parseDuration } from "../../src/lib/base/time.ts";
import { verifyLog } from "../../src/lib/client/verify-log.ts";
import { readClientKey } from "../../src/lib/crypto/client-key.ts";
import { decodeToken } from "../../src/lib/crypto/jwt.ts";
import { plainPem } from "../../src/lib/crypto/pem.ts";
import { parsePublicKey } from "../../src/lib/crypto/ssh-keys.ts";
import { armorSignature, signatureBlob } from "../../src/lib/crypto/sshsig.ts";
import { idIn, readMessage } from "../../src/lib/enforce/mcp/messages.ts";
import { parseBindingsFile } from "../../src/lib/files/bindings-file.ts";
import { parseManifest } from "../../src/lib/files/config/manifest.ts";
import { parseEnvFile } from "../../src/lib/files/env-file.ts";
import { parsePolicyFile } from "../../src/lib/files/policy-file.ts";
import { proxyFor } from "../../src/lib/net/proxy.ts";
import { readContent } from "../../src/lib/plane/gates/content.ts";
import { parseBinding } from "../../src/lib/protocol/formats/binding.ts";
import { packParcel, unpackParcel } from "../../src/lib/protocol/formats/parcel.ts";
import { ParcelCollector, parcelBlock, parcelParts } from "../../src/lib/protocol/formats/parcel-text.ts";
import { signDecision, splitDecision, verifyDecision } from "../../src/lib/protocol/formats/statement.ts";
import { parseHostAndPort } from "../../src/lib/protocol/model/host-and-port.ts";
import { Redactor } from "../../src/lib/redact/redactor.ts";
import { draftFromOpenApi } from "../../src/lib/skills/import/openapi.ts";
import { parseSkill } from "../../src/lib/skills/parse.ts";
import { parsePattern } from "../../src/lib/skills/pattern.ts";
import { parseRequestPath } from "../../src/lib/skills/request-path.ts";
import { literalCommands } from "../../src/lib/skills/shell.ts";
import { booksSkill } from "../support/gates.js";
import { newKey } from "../support/person.js";
import { startPlane } from "../support/plane.js";
import { SK_ECDSA, securityKey } from "../support/ssh.js";

const RUNS = { seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 200) };

const TOKENS = [
  ..."\0\t\n\r \"'`\\/%&*!?#$@:;,.=-+<>|()[]{}09aZ\x7f\x80\xff\u00a0\u202e\ufeff\ud800",
  ...[
    "..",
    "%2e",
    "%00",
    "%ff",
    "%25",
    "\\u",
    "\\ud800",
    "1e999",
    "-0",
    "9".repeat(40),
    "null",
    "true",
    "[]",
    "{}",
  ],
  ...[
    "__proto__",
    "constructor",
    "toString",
    "&a ",
    "*a",
    "<<: ",
    "!!binary ",
    "!!set ",
    "? ",
    "---\n",
    "${",
    "$(",
  ],
];

/** A sample after a few edits: something put in, cut out, or copied from elsewhere in it. */
function edited(sample) {
  const place = fc.noBias(fc.nat(sample.length));
  const copy = fc.tuple(place, fc.nat(30)).map(([from, length]) => sample.slice(from, from + length));
  const edit = fc.tuple(
    place,
    fc.constantFrom(0, 0, 1, 1, 2, 4, 12),
    fc.oneof(fc.constantFrom("", ...TOKENS), copy),
  );
  return fc
    .array(edit, { minLength: 1, maxLength: 4 })
    .map((edits) =>
      edits.reduce((text, [at, cut, put]) => text.slice(0, at) + put + text.slice(at + cut), sample),
    );
}

const bytesOf = (text) => Buffer.from(text, "latin1");

const key = newKey();
const STATEMENT = {
  plane: key.fingerprint,
  kind: "lift",
  subject: "s",
  hash: "h",
  person: "ops",
  expires_at: "2030-01-01T00:00:00.000Z",
};
const decision = await signDecision(STATEMENT, key.sign);
const parcel = packParcel("decision", decision);
const skill = booksSkill("books", "books.test");
const plane = await startPlane();
await plane.addAgent("mail");
const record = (await plane.api("/v1/audit/export", { token: plane.ops.token })).text;

const readParcels = (text) =>
  new ParcelCollector("decision")
    .add(text)
    .parcels()
    .map((each) => unpackParcel("decision", each));
const body = (type) => (text) => readContent(Buffer.from(text), type);

/** The signature's binary fields are edited, and whatever still verifies must be the same key's. */
async function signatureBy({ sign, line }) {
  const [statement, signature] = splitDecision(await signDecision(STATEMENT, sign));
  const verify = (blob) => verifyDecision(statement + armorSignature(bytesOf(blob)), STATEMENT);
  return [signatureBlob(signature).toString("latin1"), (blob) => expect(verify(blob).key.line).toBe(line)];
}

const PARSERS = {
  "an SSH public key": [
    key.blob.toString("latin1"),
    (blob) => parsePublicKey(`ssh-ed25519 ${bytesOf(blob).toString("base64")}`),
  ],
  "an Ed25519 signature": await signatureBy(key),
  "a security key's signature": await signatureBy(securityKey(SK_ECDSA)),
  "a statement": [
    decision,
    (text) => expect(verifyDecision(text, {}).statement).toEqual({ version: 1, ...STATEMENT }),
  ],
  "a parcel's block": [
    parcelBlock("decision", parcel),
    (text) => expect(readParcels(text)).toEqual([decision]),
  ],
  "a parcel's parts": [parcelParts("decision", parcel)[0], readParcels],
  "an audit export": [record, (text) => verifyLog(Readable.from([text]), { checkpoints: [] })],
  "a JWS": ["eyJhbGciOiJFZERTQSJ9.eyJzZXEiOjF9.c2lnbmVk", decodeToken],
  "a client key": [JSON.stringify({ keys: [key.key.export({ format: "jwk" })] }), readClientKey],
  "a PEM": [key.key.export({ format: "pem", type: "spki" }), (text) => readClientKey(plainPem(text))],
  "a binding": [
    '{"credential":"01900000-0000-7000-8000-000000000000","kind":"static","workspaces":"*","hosts":["a.test"],"header":"authorization"}',
    (text) => parseBinding(Buffer.from(text)),
  ],
  "an HTTP pattern": ["POST /v1/{id}/files/{name}.json", parsePattern],
  "a shell pattern": ["shell git log --oneline", parsePattern],
  "a shell command": ["git log -n 5 'a b' \"c\" d\\ e", literalCommands],
  "a path": ["/v1/caf%C3%A9/a.json;v=1?x=%20", parseRequestPath],
  "a host": ["[::1]:8443", parseHostAndPort],
  NO_PROXY: [
    "a.test:443, 10.0.0.0/8, fd00::/8",
    (NO_PROXY) =>
      ["https://10.0.0.1", "https://[fd00::1]"].map((url) =>
        proxyFor(new URL(url), { HTTPS_PROXY: "proxy.test", NO_PROXY }),
      ),
  ],
  "a duration": ["90s", parseDuration],
  "a number": ["-12.50e+3", readDecimal],
  "the API's JSON": ['{"a":[1,"é\\n",{"b":null}]}', (text) => parseJson(text, "The body")],
  "a JSON body": ['{"a":[1.0,"é\\n",{"b":null}],"c":true}', body("application/json")],
  "a form": ["a=1&b%5Bc%5D=caf%C3%A9&d[]=+", body("application/x-www-form-urlencoded")],
  "an upload": [
    '--x\r\nContent-Disposition: form-data; name="a"\r\n\r\n1\r\n--x--\r\n',
    body("multipart/form-data; boundary=x"),
  ],
  "an MCP message": [
    '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a","arguments":{"n":1.0}}}',
    (text) => [
      idIn({ text, isWhole: false }),
      ...["server", "client"].map((from) => readMessage({ text, isWhole: true }, from)),
    ],
  ],
  "a policy": [
    'name: a\nselect: {act: charge}\nwhen:\n  - {field: amount, op: "<=", value: 5.50}\n  - {field: b, op: in, value: [x, 1]}\ncaps: {per_turn: 1, per_day: 2, daily_sum: {field: amount, max: 9}}\n',
    (text) => parsePolicyFile(text, "f"),
  ],
  "a manifest": [
    "agents:\n  a: &a\n    scopes: [a:read]\n    egress:\n      - {host: a.test:8443, credential: b, wait: 5s}\n  b: *a\nskills: {a: {writes: on}}\n",
    (text) => parseManifest(text, "f"),
  ],
  bindings: [
    "A: {hosts: &a [a.test], revision: 1.10}\nB:\n  hosts: *a\n",
    (text) => parseBindingsFile(text, "f"),
  ],
  "a .env file": ["# a\nexport A='1 2' # b\nB=\"3\n4\"\nC=5\n", (text) => parseEnvFile(text, "f")],
  "a skill's page": [skill["refund.md"], (text) => parseSkill({ ...skill, "refund.md": text })],
  "an OpenAPI document": [
    'openapi: 3.1.0\nservers: [{url: "https://{a}.test/v1", variables: {a: {default: a}}}]\npaths:\n  /a/{id}:\n    post: {operationId: a, parameters: [{name: id, in: path}], requestBody: {content: {application/json: {schema: {$ref: "#/b"}}}}}\nb: {properties: {c: {enum: [1]}, d: {$ref: "#/b"}}}\n',
    (text) => draftFromOpenApi(text, { name: "a" }),
  ],
  "text to redact": [
    '{"api_key":"abcd1234efgh","url":"https://u:p@a.test/?token=x"}\nAuthorization: Bearer abc.def\npassword = \'x\'\n-----BEGIN PRIVATE KEY-----\nAAAA\n',
    (text) =>
      expect(new Redactor(["Planted9f3bQ7"]).text(`${text} Planted9f3bQ7`)).not.toContain("Planted9f3bQ7"),
  ],
};

async function expectResultOrRefusal(parse, text) {
  try {
    await parse(text);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    expect(error.message).not.toMatch(/Cannot (read|convert) |is not (a function|iterable)|\[object /);
  }
}

test.each(Object.keys(PARSERS))("%s, however damaged, is read or plainly refused", async (name) => {
  const [sample, parse] = PARSERS[name];
  await parse(sample);
  await fc.assert(
    fc.asyncProperty(edited(sample), (text) => expectResultOrRefusal(parse, text)),
    RUNS,
  );
});

// Long enough to overflow the stack of a parser that nests with its input.
test.each(Object.keys(PARSERS))(
  "%s with a long run of one character is read or plainly refused",
  async (name) => {
    const [sample, parse] = PARSERS[name];
    const middle = sample.length >> 1;
    for (const character of [" ", "[", "\\", "a"])
      await expectResultOrRefusal(
        parse,
        sample.slice(0, middle) + character.repeat(30_000) + sample.slice(middle),
      );
  },
);
