import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { beforeAll, beforeEach, expect, test } from "vitest";
import { REFRESH_PLACEHOLDER } from "../../../src/lib/enforce/agents/sign-in.ts";
import { atEnd, scratchFolder } from "../../support/command.js";
import { startEgressPlane } from "../../support/egress.js";
import { describeWithPrograms } from "../../support/programs.js";
import { startUpstream } from "../../support/upstream.js";

describeWithPrograms(["bwrap"], "a sign-in that a sandbox shares", () => {
  const [home, project, bin] = [scratchFolder(), scratchFolder(), scratchFolder()];
  const file = join(home, ".claude", ".credentials.json");
  const saved = { claudeAiOauth: { accessToken: "access-0", refreshToken: "refresh-0" }, mcpOAuth: { a: 1 } };
  const env = { HOME: home, PATH: `${bin}:${process.env.PATH}` };
  const refresh = { grant_type: "refresh_token", refresh_token: REFRESH_PLACEHOLDER, client_id: "app" };
  let plane;
  let provider;

  const sent = () => provider.calls.map(({ body }) => JSON.parse(body));
  const outside = () => JSON.parse(readFileSync(file, "utf8"));

  /** A program named `claude` posts these to the token URL, all at once. Gives each status and body. */
  async function post(...bodies) {
    const script = `Promise.all(${JSON.stringify(bodies)}.map(async (body) => {
      const reply = await fetch("https://platform.claude.com/v1/oauth/token", {
        method: "POST", body: JSON.stringify(body), headers: { "content-type": "application/json", cookie: "a=b" },
      });
      return [reply.status, await reply.json()];
    })).then((replies) => console.log(JSON.stringify(replies)));`;
    writeFileSync(join(project, "post.js"), script);
    return (await plane.ops.run(["run", "--", "claude"], { env, cwd: project })).json;
  }

  beforeAll(async () => {
    // The address only has to pass for a public one: every connection is made to the mock.
    plane = await startEgressPlane({
      resolver: async () => ["140.82.112.3"],
      dialler: () => connect(provider.port, "127.0.0.1"),
    });
    provider = await startUpstream({ tls: plane.authority.issue(["platform.claude.com"]) });
    atEnd(provider.close);
    writeFileSync(join(bin, "claude"), `#!/bin/sh\nexec ${process.execPath} post.js\n`, { mode: 0o755 });
    mkdirSync(join(home, ".claude"));
    await plane.ops.signed(["setup", "claude-code", "--no-github"], { env });
  });

  beforeEach(() => {
    writeFileSync(file, JSON.stringify(saved));
    provider.calls.length = 0;
    provider.handler = (_call, response) => {
      const n = provider.calls.length;
      response.end(
        JSON.stringify({ access_token: `access-${n}`, refresh_token: `refresh-${n}`, expires_in: 60 }),
      );
    };
  });

  test("each refresh token is used once, and is saved outside without being shown inside", async () => {
    const replies = await post(refresh, refresh);
    expect(replies).toMatchObject(Array(2).fill([200, { refresh_token: REFRESH_PLACEHOLDER }]));
    expect(sent().map(({ refresh_token }) => refresh_token)).toEqual(["refresh-0", "refresh-1"]);
    expect(outside()).toEqual({
      ...saved,
      claudeAiOauth: { accessToken: "access-2", refreshToken: "refresh-2", expiresAt: expect.any(Number) },
    });
  });

  test("S2 another account's token or code never reaches the token URL, or the person's file", async () => {
    expect(await post({ ...refresh, refresh_token: "theirs" })).toMatchObject([[403, { code: "forbidden" }]]);
    expect([sent(), outside()]).toEqual([[], saved]);
    await post({ ...refresh, grant_type: "authorization_code", code: "theirs" });
    expect(sent()).toEqual([{ ...refresh, refresh_token: "refresh-0" }]);
    expect(provider.calls[0].headers).not.toHaveProperty("cookie");
  });

  test("a refusal changes nothing, and does not show the token that it names", async () => {
    provider.handler = (_call, response) => response.writeHead(400).end('{"error": "refresh-0 has expired"}');
    expect(await post(refresh)).toEqual([[400, { error: `${REFRESH_PLACEHOLDER} has expired` }]]);
    expect(outside()).toEqual(saved);
  });
});
