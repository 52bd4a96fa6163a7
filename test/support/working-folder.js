import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { confine } from "../../src/lib/enforce/sandbox/confine.ts";
import { guardWorkingFolder } from "../../src/lib/enforce/working-folder/guard.ts";
import { scratchFolder } from "./command.js";

/** `commit NAME` commits a new file. `$TRAP` is a command that leaves a mark if it ever runs outside. */
const PRELUDE = `set -e
commit() { echo "$1" > "$1"; git add "$1"; git commit -qm "$1"; }
put() { mkdir -p "$(dirname "$1")"; printf '%s\\n' "$2" > "$1"; }
script() { put "$1" "#!/bin/sh
$2"; chmod +x "$1"; }
`;

const run = ([program, ...words], options) =>
  new Promise((resolve, reject) =>
    execFile(program, words, options, (error, stdout, stderr) =>
      error ? reject(new Error(`${stdout}${stderr}` || error.message)) : resolve(stdout.trim()),
    ),
  );

/** A project folder, prepared by `setup`, with shells outside and inside its guard. */
export async function project(setup = "git init -q; commit one") {
  const root = realpathSync(scratchFolder());
  const [folder, mark] = [join(root, "project"), join(root, "mark")];
  const home = { folder: join(root, "outturn"), path: (...parts) => join(root, "outturn", ...parts) };
  mkdirSync(folder);
  const settings = { "init.defaultBranch": "main", "protocol.file.allow": "always" };
  const env = {
    ...{ PATH: "/usr/bin:/bin", HOME: "/nonexistent", TRAP: `touch ${mark} #`, GIT_EDITOR: "true" },
    ...{ GIT_AUTHOR_NAME: "ops", GIT_AUTHOR_EMAIL: "ops@example.com" },
    ...{ GIT_COMMITTER_NAME: "ops", GIT_COMMITTER_EMAIL: "ops@example.com" },
    GIT_CONFIG_PARAMETERS: Object.entries(settings)
      .map(([key, value]) => `'${key}=${value}'`)
      .join(" "),
  };
  const outside = (script) => run(["sh", "-c", PRELUDE + script], { cwd: folder, env });
  await outside(setup);

  async function shellIn(cwd, mounts, extra) {
    const argv = await confine(["sh", "-c"], { mounts, cwd });
    return (script) => run([...argv, PRELUDE + script], { env: { ...env, ...extra } });
  }

  async function start(at = ".", ...others) {
    const [cwd, ...alsoWritable] = [at, ...others].map((path) => join(folder, path));
    const guard = await guardWorkingFolder({ folder: cwd, alsoWritable, home });
    onTestFinished(() => guard.finish());
    const writable = [cwd, ...alsoWritable].map((path) => ({ access: "write", path }));
    const inside = await shellIn(cwd, [...writable, ...guard.mounts], guard.env);
    return { inside, mounts: guard.mounts, finish: async () => (await guard.finish()).join("\n") };
  }

  /** A whole run. */
  async function guarded(script, ...folders) {
    const { inside, finish } = await start(...folders);
    return { output: await inside(script), report: await finish() };
  }

  return {
    ...{ root, folder, home, outside, start, guarded, shellIn },
    has: (path) => existsSync(join(folder, path)),
    read: (path) => readFileSync(join(folder, path), "utf8").trim(),
    trapRan: () => existsSync(mark),
  };
}

/** The path at the end of the report's line that holds `text`. */
export const placeIn = (report, text) =>
  report
    .split("\n")
    .find((line) => line.includes(text))
    .split(" ")
    .at(-1);
