import { once } from "node:events";
import { createServer } from "node:net";
import { expect, test } from "vitest";
import { atEnd, eventually } from "../support/command.js";
import { codeOf } from "../support/plane.js";
import {
  checkRecord,
  DATABASES,
  databaseFor,
  HOST,
  isShort,
  Load,
  report,
  setScene,
  times,
} from "../support/soak-scene.js";
import { startUpstream } from "../support/upstream.js";

const HUNG_CALLS = isShort ? 10 : 200;

/** Takes connections and says nothing, not even for TLS. */
async function muteHost() {
  const server = createServer((socket) => socket.resume().on("error", () => {}));
  await once(server.listen(0, HOST), "listening");
  atEnd(() => server.close());
  return server.address().port;
}

test.for(isShort ? ["PostgreSQL"] : DATABASES)("an upstream and a receiver hang, on %s", async (database) => {
  const scene = await setScene(databaseFor(database));
  const { ops, plane, upstream } = scene;
  await scene.instance.start();
  const unanswered = [];
  const [hung, well] = [
    await startUpstream({ handler: (_call, response) => void unanswered.push(response) }),
    await startUpstream(),
  ];
  for (const [name, receiver] of Object.entries({ hung, well })) {
    atEnd(receiver.close);
    await ops.signed(["webhooks", "add", `${receiver.url}/hook`, "--name", name, "--internal", "--http"]);
  }
  const told = ({ calls }) => calls.filter(({ body }) => body.includes("soak-reason"));

  const { handler } = upstream;
  upstream.handler = (call, response) => call.path.startsWith("/hang") || handler(call, response);
  const hanging = [];
  while (hanging.length < HUNG_CALLS) {
    hanging.push(...times(10, (index) => codeOf(scene.call(`/hang/${hanging.length + index}`))));
    await eventually(() => expect(upstream.calls.length).toBe(hanging.length));
  }
  const load = new Load(times(2, () => scene.read));
  const figures = { "hung calls": HUNG_CALLS };
  try {
    expect(await load.next(5)).toEqual(["allowed"]);
    await scene.lift(await ops.freeze({ scope: "agent", scope_id: "admin", reason: "soak-reason" }));
    await eventually(() => expect(unanswered.length).toBeGreaterThan(0));

    const began = performance.now();
    const freeze = await ops.freeze({ scope: "global", reason: "soak-reason" });
    figures["ms to freeze"] = Math.round(performance.now() - began);
    expect(new Set(await Promise.all(hanging))).toEqual(new Set(["frozen"]));
    figures["ms until every hung call was refused"] = Math.round(performance.now() - began);
    await eventually(() => expect(told(well)).toHaveLength(2));
    await scene.lift(freeze);
    expect(await load.next(5)).toEqual(["allowed"]);
  } finally {
    await load.stop();
  }

  if (isShort) for (const response of unanswered) response.end();
  else {
    const port = await muteHost();
    await ops.change("egress.add", { agent: scene.agent.name, host: HOST, port, internal: true });
    const mute = plane.gateway(`/to/${HOST}:${port}/`, { token: scene.agent.key });
    expect(await codeOf(mute)).toBe("upstream_timeout");
    // What was never answered must be given up on, and sent again.
    hung.calls.length = 0;
  }
  hung.handler = well.handler;
  const messages = (receiver) => new Set(told(receiver).map(({ headers }) => headers["webhook-id"])).size;
  await eventually(() => expect(messages(hung)).toBe(2), 180_000);
  report(`Hangs on ${database}`, { ...figures, entries: await checkRecord(scene) });
});
