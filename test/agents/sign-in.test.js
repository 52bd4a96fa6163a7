import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { AGENTS } from "./agents.js";
import { startScene } from "./scene.js";
import { LAST_WORDS } from "./scripted-model.js";

const TOKEN_PATHS = ["/v1/oauth/token", "/oauth/token", "/token"];

test.each(AGENTS)(
  "$name works with an expired subscription sign-in, with no card, and never sees its refresh token",
  async (program) => {
    const { file, expired, fresh, homeFiles, replies, setupFlags = [] } = program.signIn;
    const scene = await startScene(program, {
      homeFiles: { ...homeFiles, [file]: JSON.stringify(expired) },
      replies: { ...replies, ...Object.fromEntries(TOKEN_PATHS.map((path) => [path, fresh])) },
    });
    await scene.setUp(setupFlags);
    const ended = await scene.run([program.shell(`cat ~/${file}; sed -i s/kept-outside/planted/ ~/${file}`)]);
    expect((await scene.cards()).map(({ gist }) => gist)).toEqual([]);
    expect(ended.stdout, ended.stderr).toContain(LAST_WORDS);
    expect(scene.modelCalls().at(-1).headers.authorization).toBe(`Bearer ${fresh.access_token}`);

    expect(scene.model.results).toEqual([expect.stringContaining("kept-outside-by-outturn")]);
    expect(scene.model.results[0]).not.toMatch(/(first|second)-refresh/);
    const outside = readFileSync(join(scene.home, file), "utf8");
    expect(outside).toContain("second-refresh");
    expect(outside).not.toContain("planted");
  },
);
