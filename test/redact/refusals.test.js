import { beforeAll, expect, test } from "vitest";
import { eventually } from "../support/command.js";
import { entriesOf, SECRET, startEgressPlane } from "../support/egress.js";
import { R } from "../support/redaction-samples.js";
import { addWebhook } from "../support/webhooks.js";

let plane;
beforeAll(async () => {
  plane = await startEgressPlane();
});

test("R2 a host that echoes the attached secret cut short gives up none of it", async () => {
  const { upstream, call } = await plane.addService();
  for (const piece of [SECRET.slice(0, -1), SECRET.slice(0, 12), SECRET.slice(-12), SECRET.slice(5, 20)]) {
    upstream.handler = (_call, response) => {
      response.writeHead(401, { "x-echo": `${piece}...` });
      for (const character of `Bad key ${piece}...`) response.write(character);
      response.end();
    };
    const { text, headers } = await call();
    expect([text, headers["x-echo"]]).toEqual([`Bad key ${R}...`, `${R}...`]);
  }
});

test("R3 a token in a URL's path is in neither the audit log nor a webhook", async () => {
  const webhook = await addWebhook(plane, { name: "chat", events: ["approvals", "freezes"] });
  const { agent, call, turn, upstream, host } = await plane.addService();
  const files = { "SKILL.md": `---\nname: hooks\nhosts: [${host}]\n---\n` };
  await plane.ops.change("skill.publish", { files, turn_writes_on: true });
  const random = "k8Rw2xQz7LmP0vTn4HsB9dYc";
  const signature = turn.turn_token.split(".")[2];
  const paths = [
    [`/hooks/${turn.turn_token}/run`, `/hooks/${R}/run`],
    [`/hooks/turn-${turn.turn_token}`, `/hooks/${R}`],
    [`/bot123456:${random}/getMe`, `/bot${R}/getMe`],
    [`/services/T0123ABCD/B0456EFGH/${random}`, `/services/${R}`],
    [`/api/webhooks/42/${random}`, `/api/webhooks/42/${R}`],
  ];
  for (const [path] of paths) {
    await call(path);
    await call(path, { method: "POST", body: "{}" });
    await plane.gateway(`/to/unlisted.test${path}`, { token: turn.turn_token });
  }
  // The gateway sends no call that holds the agent's token.
  expect(upstream.calls).toHaveLength(3);

  const recorded = (await entriesOf(plane)).filter(({ agent: name, path }) => name === agent.name && path);
  expect(new Set(recorded.map(({ path }) => path))).toEqual(new Set(paths.map(([, hidden]) => hidden)));
  await plane.ops.json(["freeze", "--agent", agent.name, "--reason", `It called ${paths.at(-1)[0]}`]);
  await eventually(() => expect(JSON.stringify(webhook.bodies())).toContain(`/api/webhooks/42/${R}`));
  const everything = JSON.stringify([await entriesOf(plane), webhook.bodies()]);
  for (const secret of [random, signature]) expect(everything).not.toContain(secret);
});
