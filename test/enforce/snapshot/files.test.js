import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../support/command.js";
import { describeWithPrograms } from "../../support/programs.js";
import { listed, project, REPOSITORY } from "./project.js";

describeWithPrograms(["git", "bwrap"], "undoing changes to files", () => {
  test("a folder that is no repository comes back exactly, and so does the undo", async () => {
    const { run, sessions, contents, sh } = project(String.raw`
      mkdir -p src/deep empty closed becomes-file; echo x > becomes-file/x; echo x > becomes-folder
      printf 'a\r\nb\0\xff' > src/deep/bytes; echo KEY=1 > .env; chmod 600 .env; echo x > tool; chmod 755 tool
      head -c 3000000 /dev/urandom > several-chunks; : > nothing; echo x > closed/x; chmod 500 closed
      ln -s src/deep link; ln -s $'nowhere\xff' dangling
      for name in $'new\nline' $'latin\xe9' 'é 漢' -rf '"q"' ':(glob)*' 'back\slash' .GIT; do echo x > "./$name"; done`);
    const before = contents();
    const id =
      await run(`chmod -R u+w .; find . -mindepth 1 -maxdepth 1 ! -name tool -exec rm -r {} +; chmod 644 tool
      mkdir -p becomes-folder/in new/er; echo y | tee becomes-file becomes-folder/in/y new/er/y link; chmod 555 new/er`);
    const after = contents();

    const { files } = (await sessions("changes", id.slice(-8), "--json")).json;
    expect(files).toContainEqual({ path: "tool", type: "file", change: "modified", mode: ["755", "644"] });
    expect(listed({ files })).toEqual(
      expect.arrayContaining([
        "deleted .env",
        "deleted empty",
        "deleted latin\\xe9",
        "deleted é 漢",
        "added new/er/y",
      ]),
    );

    const undone = (await sessions("undo", id, "--json")).json;
    expect(undone).toMatchObject({ failed: [], moved_aside: [], left_out: [] });
    expect(contents()).toEqual(before);
    expect((await sessions("undo", id)).stdout).toContain("nothing to put back");
    await sessions("undo", undone.undo);
    expect(contents()).toEqual(after);
    sh("chmod -R u+w .");
  });

  test("a large folder may change as soon as the run starts, while git is still saving it", async () => {
    const { run, sessions, contents } = project(
      "for n in 1 2 3 4 5; do echo $n > big$n; truncate -s 21M big$n; done; touch {1..2500}; echo old > z",
    );
    const before = contents();
    await sessions("undo", await run("echo new | tee big5 z 2500"));
    expect(contents()).toEqual(before);
  });

  test("an edit that keeps a file's size and time is seen", async () => {
    const { run, sessions } = project("echo one > a; touch -d 2020-01-01 a");
    await run(":");
    const id = await run("echo two > a; touch -d 2020-01-01 a");
    expect(listed((await sessions("changes", id, "--json")).json)).toEqual(["modified a"]);
  });

  test("later work in other files stays, and a file that both changed can be had again", async () => {
    const { run, sessions, sh } = project("echo old | tee agent both person");
    const id = await run("mkdir new; echo agent | tee agent both new/agent");
    sh("echo person | tee both person new/person");

    const { stdout } = await sessions("undo", id);
    expect(sh("grep -r . | sort")).toBe("agent:old\nboth:old\nnew/person:person\nperson:person\n");
    expect(stdout).toMatch(/changed again since the run.*\n {2}modified +both\n\n/s);
    const [, undo] = /sessions undo (\w+) --path/.exec(stdout);
    await sessions("undo", undo, "--path", "both");
    expect(sh("cat agent both")).toBe("old\nperson\n");
  });

  test("what is left out is named, is not deleted, and is renamed if it is in the way", async () => {
    const { run, sessions, sh } =
      project(`mkdir node_modules target src; echo x > node_modules/x; echo x > src/x
      touch target/CACHEDIR.TAG; truncate -s 30M video; echo small > grows`);
    const id = await run(`rm -r node_modules video; truncate -s 30M grows new-video; mkfifo pipe
      touch src/CACHEDIR.TAG; echo y > src/x`);

    expect((await sessions("changes", id, "--json")).json.left_out).toEqual([
      { path: "node_modules", reason: "generated" },
      { path: "target", reason: "generated" },
      { path: "video", reason: "large" },
    ]);
    expect((await sessions("changes", id)).stdout).toContain("video  (not covered: larger than 25 MiB)");
    const undone = (await sessions("undo", id, "--json")).json;
    expect(undone.left_out.map(({ path }) => path)).toEqual(["new-video", "node_modules", "pipe", "video"]);
    expect(undone.moved_aside).toEqual([{ path: "grows", to: "grows.before-undo" }]);
    expect(sh("cat grows src/x; ls src; stat -c %s grows.before-undo new-video")).toBe(
      "small\nx\nx\n31457280\n31457280\n",
    );
  });

  test("names and lines that a run wrote cannot control the terminal", async () => {
    const { run, sessions } = project("printf 'same\\nold\\n' > a; printf '\\0' > binary");
    const id = await run(
      String.raw`printf 'same\n\tnew\e[2J\n' > a; echo x > $'b\e]0;x\a\nc'; printf '\0\0' > binary`,
    );
    const { stdout } = await sessions("changes", id, "--diff");
    expect(stdout).toContain("@@ -1,2 +1,2 @@\n same\n-old\n+\tnew\\x1b[2J\n");
    expect(stdout).toContain("added b\\x1b]0;x\\x07\\nc\n");
    expect(stdout).toContain("modified binary\nNot shown");
    expect(stdout + (await sessions("undo", id)).stdout).not.toContain("\x1b");
  });

  test("S2 neither a snapshot nor an undo follows a link, or writes through a hard link", async () => {
    const outside = scratchFolder();
    writeFileSync(join(outside, "x"), "private\n");
    const { run, sessions, sh, contents } = project(
      "mkdir src later; echo old | tee src/x soft hard later/x",
    );
    const before = contents();
    const id = await run(`rm -r src soft hard later/x; ln -s ${outside} src; ln -s ${outside}/x soft`);
    sh(`ln ${outside}/x hard; rmdir later; ln -s ${outside} later`);

    expect((await sessions("changes", id, "--diff")).stdout).not.toContain("private");
    expect((await sessions("undo", id)).status).toBe(0);
    expect(readFileSync(join(outside, "x"), "utf8")).toBe("private\n");
    expect(contents(/before-undo$/)).toEqual(before);
  });

  test("S2 the folder's git settings run nothing and convert nothing", async () => {
    const { run, sessions, contents, folder } = project(String.raw`${REPOSITORY}
      printf '* text eol=crlf ident filter=x diff=x\n' > .gitattributes; printf 'a\r\nb\n$Id$\n' > mixed; echo '*' > .gitignore
      for key in filter.x.clean filter.x.smudge diff.x.textconv core.fsmonitor; do git config $key "touch $PWD/ran"; done
      for hook in post-index-change reference-transaction; do printf '#!/bin/sh\ntouch ran' > .git/hooks/$hook; done
      chmod +x .git/hooks/*`);
    const before = contents();
    const id = await run("echo new > mixed; rm .git/index .git/refs/heads/main");
    expect((await sessions("changes", id, "--diff")).stdout).toContain("-a\\r\n-b\n-$Id$\n+new");
    await sessions("undo", id);
    expect(existsSync(join(folder, "ran"))).toBe(false);
    expect(contents()).toEqual(before);
  });

  test("S2 what one run planted does not come back from the snapshot of another", async () => {
    const { begin, sessions, sh } = project(`${REPOSITORY}; mkdir .vscode; echo {} > .vscode/settings.json
      git config core.hooksPath checks`);
    const planting = await begin();
    sh(`mkdir checks; echo planted | tee .envrc .vscode/tasks.json checks/pre-commit
        git init -q inner; git -C inner config core.fsmonitor planted`);
    const beside = await begin();
    sh("rm -r .envrc .vscode/tasks.json checks a.txt; git -C inner config --unset core.fsmonitor");
    await planting.finish();
    await beside.finish();

    const { withheld } = (await sessions("undo", beside.id, "--json")).json;
    expect(withheld).toEqual([".vscode/tasks.json", "inner/.git/config"]);
    expect(sh("cat a.txt; grep -rl planted . || true")).toBe("one\n");
  });

  test("Outturn's home is left alone when it is in the folder", async () => {
    const { run, sessions, sh } = project("mkdir home; echo old | tee a home/kept", { homeInside: true });
    const id = await run("echo new | tee a home/kept");
    expect(listed((await sessions("undo", id, "--json")).json)).toEqual(["modified a"]);
    expect(sh("cat a home/kept")).toBe("old\nnew\n");
  });
});
