import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, test } from "vitest";
import { Redactor } from "../../src/lib/redact/redactor.ts";
import { ROOT } from "../support/command.js";

const PACKAGES = join(ROOT, "node_modules");
const TEXT_FILE = /\.(?:[cm]?[jt]s|json|md|ya?ml|toml|lock)$/;

/** Every file in which something is hidden, and the sample secret that it holds. */
const SAMPLE_SECRETS = {
  "tsscmp/README.md": "a session token in hex",
  "socks5-server/README.md": "a password",
  "@noble/ciphers/README.md": "a password and a secret",
  "secretlint-rule-preset-recommend/module/index.js": "vendors' keys",
  "zod/src/v4/classic/tests/string.test.ts": "a password in a URL",
  "zod/src/v4/mini/tests/string.test.ts": "a JWT",
  "commands/CreateTokenCommand.d.ts": "AWS tokens",
  "commands/AssumeRoleCommand.d.ts": "AWS keys",
  "commands/AssumeRoleWithWebIdentityCommand.d.ts": "AWS keys",
};

test("nothing is hidden in the installed packages but their sample secrets", () => {
  const redactor = new Redactor();
  const files = readdirSync(PACKAGES, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && TEXT_FILE.test(entry.name))
    .map((entry) => relative(PACKAGES, join(entry.parentPath, entry.name)))
    .filter((file) => !file.startsWith("."));
  expect(files.length).toBeGreaterThan(10_000);

  const altered = [...files, "../package-lock.json"].filter((file) => {
    const body = redactor.body("text/plain");
    body.end(readFileSync(join(PACKAGES, file)));
    return body.altered;
  });
  const isKnown = (file) => Object.keys(SAMPLE_SECRETS).some((known) => file.endsWith(known));
  expect(altered.filter((file) => !isKnown(file))).toEqual([]);
});
