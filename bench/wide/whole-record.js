import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { generateIdentity, identityToRecipient } from "age-encryption";
import { scratchFolder } from "../../test/support/command.js";
import { timeCommand } from "./commands.js";

/**
 * The commands that go through the whole record, with the ms that each takes. The last of them
 * archives it. `emptyDatabase` is a PostgreSQL URL to restore to.
 */
export async function timeWholeRecord(plane, emptyDatabase) {
  const folder = scratchFolder();
  const [identity, out, url] = ["identity.txt", "out", "url.txt"].map((name) => join(folder, name));
  const key = await generateIdentity();
  writeFileSync(identity, key);
  writeFileSync(url, emptyDatabase ?? "");
  const database = emptyDatabase ? ["--database-file", url] : [];
  const times = new Map();
  const run = async (line, ...more) =>
    times.set(`outturn ${line}`, await timeCommand(plane, [...line.split(" "), ...more]));

  await run("audit verify");
  await run("audit export", "--out", out);
  await run("audit verify --file", out);
  rmSync(out);
  await run("plane backup", "--out", out, "--recipient", await identityToRecipient(key));
  await run(
    "plane restore",
    out,
    "--identity",
    identity,
    "--data",
    join(folder, "restored"),
    "--port",
    "0",
    "--gateway-port",
    "0",
    ...database,
  );
  rmSync(out);
  await run("audit archive", "--before", "2999-01-01", "--out", out);
  return times;
}
