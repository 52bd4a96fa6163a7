import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { beforeAll, describe, expect, test } from "vitest";
import { CREDENTIAL_LABEL, unseal } from "../../src/lib/crypto/seal.ts";
import { readSealKeys } from "../../src/lib/server/data-folder.ts";
import { BIN, outturn, scratchFolder } from "../support/command.js";
import { startEgressPlane } from "../support/egress.js";
import { changingNothing } from "../support/refusals.js";

let plane;
let ops;
let count = 0;

beforeAll(async () => {
  plane = await startEgressPlane();
  ({ ops } = plane);
});

const seal = (...more) => ["credentials", "seal", `secret-${++count}`, "--host", "books.test", ...more];

async function opened({ binding, sealed }) {
  const [{ privateKey }] = readSealKeys(plane.data);
  const [bound, bytes] = [binding, sealed].map((text) => Buffer.from(text, "base64"));
  return String(await unseal(privateKey, CREDENTIAL_LABEL, bound, bytes));
}

const lastSealed = async () =>
  opened(
    await plane.store
      .reader()
      .db.selectFrom("credentials")
      .selectAll()
      .where("name", "=", `secret-${count}`)
      .executeTakeFirst(),
  );

function fileOf(content) {
  const file = join(scratchFolder(), "secret.txt");
  writeFileSync(file, content);
  return file;
}

async function expectRefusedUnechoed(words, input, cause, status = 2) {
  const result = await changingNothing(plane, () => ops.run([...words, "--json"], { input }));
  expect(result.status).toBe(status);
  expect(result.json.error.message).toMatch(cause);
  expect(result.stdout + result.stderr).not.toContain("CANARY");
}

test.each([
  ["tok\n", "standard input"],
  ["tok\r\n", "standard input"],
  ["tok", "a file"],
  ["\ufefftok\r\n", "a file"],
  [Buffer.from("\ufefftok\r\n", "utf16le"), "standard input"],
  [Buffer.from("\ufefftok\r\n", "utf16le").swap16(), "a file"],
])("%j from %s is sealed as tok", async (text, source) => {
  await (source === "a file"
    ? ops.json(seal("--from-file", fileOf(text)))
    : ops.json(seal(), { input: text }));
  expect(await lastSealed()).toBe("tok");
});

test("a slow pipe is read to its end, and its secret reaches the upstream exactly", async () => {
  const service = await plane.addService({ credential: null, host: "books.test" });
  const { child, finished } = ops.start(seal("--prefix", "Bearer "));
  child.stdin.write("CANARY-");
  await sleep(700);
  child.stdin.end("tok\n");
  expect((await finished).status).toBe(0);

  const agent = await plane.addAgent("reader");
  await ops.change("egress.add", { ...service.request, agent: "reader", credentials: [`secret-${count}`] });
  await service.call("/", { token: agent.key });
  expect(service.upstream.calls[0].headers.authorization).toBe("Bearer CANARY-tok");
  for (const folder of [plane.data, ops.home]) {
    const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) =>
      entry.isFile(),
    );
    for (const { parentPath, name } of files)
      expect(readFileSync(join(parentPath, name), "latin1")).not.toContain("CANARY");
  }
});

test("only one line ending is dropped, and --exact drops none", async () => {
  const oauth = ["--kind", "client_secret", "--token-url", "https://books.test/token"];
  await ops.json(seal(...oauth), { input: "tok\n\n" });
  expect(await lastSealed()).toBe("tok\n");
  await ops.json(seal(...oauth, "--exact"), { input: "tok\r\n" });
  expect(await lastSealed()).toBe("tok\r\n");
});

test("offline sealing needs no home and no plane, and upload stores it", async () => {
  const home = scratchFolder();
  const words = seal(
    "--offline",
    "--seal-key",
    plane.sealKey,
    "--workspace",
    plane.workspace.id,
    "--basic",
    "bot",
  );
  const { json, stdout } = await outturn(words, { env: { OUTTURN_HOME: home }, input: "tok" });
  expect(readdirSync(home)).toEqual([]);
  expect(Object.keys(json)).toEqual(["id", "name", "binding", "sealed", "key_id"]);
  await ops.json(["credentials", "upload", fileOf(`\ufeff${stdout.trim()}\r\n`)]);
  expect(await lastSealed()).toBe(`Basic ${btoa("bot:tok")}`);
});

test.each([
  ["an extra argument", ["CANARY-123"]],
  ["a flag's value", ["--value=CANARY-123"]],
  ["a flag and a word", ["--secret", "CANARY-123"]],
])("C1 a secret as %s", (_title, more) =>
  expectRefusedUnechoed(seal(...more), "", /prompt.*standard input.*--from-file/),
);

test.each([
  ["a mistyped flag", ["--hots", "CANARY"], /^There is no flag --hots\. Did you mean --host\? See/],
  ["an invented flag", ["--verbose"], /^There is no flag --verbose\. See/],
  ["a value that is no choice", ["--kind", "CANARY"], /^Expected --kind to be one of/],
  ["flags that exclude each other", ["--prefix", "CANARY", "--basic", "CANARY 2"], /cannot also be provided/],
  ["a secret that starts with dashes", ["--CANARY-123"], /standard input/],
])("%s is reported as what it is, and no value is repeated", async (_title, more, cause) => {
  const { status, stdout, json } = await ops.run([...seal(...more), "--json"]);
  expect([status, stdout.includes("CANARY")]).toEqual([2, false]);
  expect(json.error.message).toMatch(cause);
});

test("C1 a secret as the file's name, or piped to a command that lacks its name", async () => {
  await expectRefusedUnechoed(seal("--from-file", "CANARY-123"), "", /no such file/);
  await expectRefusedUnechoed(["credentials", "seal", "--host", "books.test"], "CANARY", /Missing/);
});

test.each([
  ["an empty secret", "\n", /empty/],
  ["a line break in a header value", "CANARY\nrest", /line break at position 7/],
  ["an invisible character", "CANARY\u200b", /invisible character at position 7/],
  ["UTF-16 with no byte-order mark", Buffer.from("CANARY\r\n", "utf16le"), /UTF-16/],
  ["UTF-16 that is cut short", Buffer.from("\ufeffCANARY-1", "utf16le").subarray(0, -1), /line 1 .* damaged/],
  ["half of a UTF-16 pair", Buffer.from("\ufeffCANARY\ud800", "utf16le"), /line 1 .* damaged/],
  ["UTF-32", Buffer.from("fffe000074000000", "hex"), /NUL/],
  ["Windows-1252", Buffer.from("CANARY-é", "latin1"), /another encoding/],
])("C1 %s", (_title, input, cause) => expectRefusedUnechoed(seal(), input, cause));

test("a secret past 64 KiB", () => expectRefusedUnechoed(seal(), "CANARY".repeat(11_000), /64 KiB/, 3));

describe("at the hidden prompt", () => {
  const PEM = ["-----BEGIN", "CANARY-----\nAAAA\n\nBBBB\n-----END", "CANARY-----\n"].join(" PRIVATE ");

  test("a typed secret is not echoed, and can be corrected", async () => {
    const terminal = ops.terminal(seal());
    await terminal.sees("(hidden):");
    terminal.type("wrong\x15CANARY-1x\x7f\r");
    expect(await terminal.exited).toBe(0);
    expect(terminal.raw()).not.toContain("CANARY");
    expect(await lastSealed()).toBe("CANARY-1");
  });

  test.each([
    ["without", PEM],
    ["with", `\x1b[200~${PEM}\x1b[201~\r`],
  ])(
    "a paste of many lines, %s markers, is refused whole and none reaches the shell",
    async (_title, paste) => {
      const shell = [
        "/bin/sh",
        "-c",
        '"$0" "$@"; echo "status $?"; read next; echo "next <$next>"',
        process.execPath,
        BIN,
      ];
      await changingNothing(plane, async () => {
        const terminal = ops.terminal(seal(), { program: shell, cols: 200 });
        await terminal.sees("(hidden):");
        terminal.type(paste);
        await terminal.sees("status 2");
        terminal.type("typed later\r");
        await terminal.exited;
        expect(terminal.text()).toMatch(/--from-file[\s\S]*next <typed later>/);
        expect(terminal.raw()).not.toMatch(/CANARY|AAAA|BBBB/);
      });
    },
  );
});
