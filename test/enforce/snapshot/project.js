import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { Home } from "../../../src/lib/client/home.ts";
import { takeSnapshot } from "../../../src/lib/enforce/snapshot/snapshot.ts";
import { cleanEnv, outturn, scratchFolder } from "../../support/command.js";

const IDENTITY = {
  ...{ GIT_AUTHOR_NAME: "ops", GIT_AUTHOR_EMAIL: "ops@example.com" },
  ...{ GIT_COMMITTER_NAME: "ops", GIT_COMMITTER_EMAIL: "ops@example.com" },
};

export const REPOSITORY =
  "git init -qb main; echo one > a.txt; echo one > b.txt; git add .; git commit -qm one";

/** A working folder that `script` fills, and a home with no plane. */
export function project(script, { homeInside = false } = {}) {
  const folder = scratchFolder();
  const home = Object.assign(new Home(), { folder: homeInside ? join(folder, "home") : scratchFolder() });
  const env = { OUTTURN_HOME: home.folder };
  const shellEnv = cleanEnv({ ...IDENTITY, HOME: scratchFolder() });
  const sh = (commands) =>
    execFileSync("bash", ["-ec", commands], { cwd: folder, env: shellEnv, encoding: "utf8", stdio: "pipe" });
  sh(script);

  async function begin(part = ".") {
    const snapshot = await takeSnapshot({ folder: join(folder, part), home });
    const id = crypto.randomUUID();
    snapshot.addSession(id);
    return { ...snapshot, id };
  }

  /** Each path's mode and bytes, read with none of the product's code. */
  function contents(skip = /^$/, prefix = "") {
    const at = (path) => Buffer.from(`${folder}/${path}`, "latin1");
    const found = {};
    for (const name of readdirSync(at(prefix), "latin1")) {
      const path = prefix + name;
      if (skip.test(path)) continue;
      const stat = lstatSync(at(path));
      found[path] = stat.mode.toString(8);
      if (stat.isFile()) found[path] += ` ${hash("sha1", readFileSync(at(path)))}`;
      if (stat.isSymbolicLink()) found[path] += ` ${readlinkSync(at(path), "latin1")}`;
      if (stat.isDirectory()) Object.assign(found, contents(skip, `${path}/`));
    }
    return found;
  }

  return {
    ...{ folder, home, env, sh, begin, contents },
    /** Does what `outturn run` does around a command, and gives the session's id. */
    async run(commands, part) {
      const { id, finish } = await begin(part);
      sh(commands);
      await finish();
      return id;
    },
    sessions: (...words) => outturn(["sessions", ...words], { env }),
    /** All that git says of the work in a repository. It fails if an object is missing. */
    gitState: (path = ".") =>
      sh(`cd ${path}; git fsck --no-dangling; git symbolic-ref HEAD; git for-each-ref; git stash list -p
          git log --all -p; git diff --cached; git diff; git status --short --ignored`),
  };
}

export const listed = ({ files }) => files.map(({ change, path }) => `${change} ${path}`);
