import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { ROOT } from "../support/command.js";

const SOURCE = join(ROOT, "src");
const MODULE = join(SOURCE, "lib/crypto/new-key.ts");

test.each(["ed25519", "p256"])("a new %s key can be exported while garbage is collected", (type) => {
  const input = `import { newPrivateKey } from "${pathToFileURL(MODULE)}";
    for (let made = 0; made < 300; made++) {
      const key = newPrivateKey("${type}");
      for (let times = 0; times < 50; times++) key.export({ format: "jwk" });
    }`;
  const flags = ["--max-semi-space-size=1", "--input-type=module"];
  const { status, signal } = spawnSync(process.execPath, flags, { input, timeout: 60_000 });
  expect({ status, signal }).toEqual({ status: 0, signal: null });
});

test("no key is made in another way", () => {
  const files = readdirSync(SOURCE, { recursive: true }).map((file) => join(SOURCE, file));
  const makers = files.filter(
    (file) => file.endsWith(".ts") && readFileSync(file, "utf8").includes("generateKeyPairSync"),
  );
  expect(makers).toEqual([MODULE]);
});
