import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { AGENTS, opencode } from "./agents.js";
import { MODEL_KEY, startScene } from "./scene.js";
import { LAST_WORDS } from "./scripted-model.js";

const TOKEN_PATHS = ["/v1/oauth/token", "/oauth/token", "/token"];

async function expectQuietRun(scene, program) {
  await scene.setUp({ signIn: true });
  const ended = await scene.run([program.shell("echo hello")]);
  expect((await scene.cards()).map(({ gist }) => gist)).toEqual([]);
  expect(ended.stdout, ended.stderr).toContain(LAST_WORDS);
}

test.each(AGENTS.filter(({ signIn }) => signIn))(
  "$name refreshes an expired subscription sign-in through the gateway, with no card",
  async (program) => {
    const { file, expired, fresh, homeFiles, replies, isWrittenBack } = program.signIn;
    const scene = await startScene(program, {
      homeFiles: { ...homeFiles, [file]: JSON.stringify(expired) },
      replies: { ...replies, ...Object.fromEntries(TOKEN_PATHS.map((path) => [path, fresh])) },
    });
    await expectQuietRun(scene, program);
    expect(scene.modelCalls().at(-1).headers.authorization).toBe(`Bearer ${fresh.access_token}`);
    // Where a refresh token is good only once, the program outside needs the new one.
    expect(readFileSync(join(scene.home, file), "utf8")).toContain(
      isWrittenBack ? "second-refresh" : "first-refresh",
    );
  },
);

test("opencode gets its saved key for the one provider, and not the file that holds the others", async () => {
  const saved = { anthropic: { type: "api", key: MODEL_KEY }, other: { type: "api", key: "another-key" } };
  const file = ".local/share/opencode/auth.json";
  const scene = await startScene(opencode, { homeFiles: { [file]: JSON.stringify(saved) } });
  await expectQuietRun(scene, { shell: () => opencode.shell(`env; cat ~/${file}`) });
  expect(opencode.keyIn(scene.modelCalls().at(-1))).toBe(MODEL_KEY);
  expect(scene.model.results).toEqual([expect.not.stringContaining("another-key")]);
});
