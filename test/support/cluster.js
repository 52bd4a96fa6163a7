import { once } from "node:events";
import { cpSync, writeFileSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { readPlaneConfig } from "../../src/lib/files/plane-config.ts";
import { bearerOf } from "../../src/lib/gateway/agent-token.ts";
import { FEATURES } from "../../src/lib/server/features.ts";
import { createListener } from "../../src/lib/server/listener.ts";
import { openPlane } from "../../src/lib/server/serve.ts";
import { atEnd } from "./command.js";
import { newPath } from "./host.js";

/** Numbers from 0 up to 1 that depend only on the seed. */
export const seeded = (seed) => () => {
  seed = (Math.imul(seed, 1_664_525) + 1_013_904_223) >>> 0;
  return seed / 2 ** 32;
};

/**
 * A way to a database on which each piece from the client is late by `delayMs()`, in order. `cutAt(text)` lets
 * the next statement that holds the text only half through, and then nothing, with the connections left open.
 */
export async function startRelay(database, delayMs = () => 0) {
  const url = new URL(database);
  const { port } = url;
  const sockets = new Set();
  let trap;
  let isCut = false;
  const relay = createServer({ noDelay: true }, (near) => {
    const far = connect({ port, host: "127.0.0.1", noDelay: true });
    for (const [socket, other] of [
      [near, far],
      [far, near],
    ])
      sockets.add(socket.on("error", () => {}).on("close", () => isCut || other.destroy()));
    let sent = Promise.resolve();
    far.on("data", (bytes) => isCut || near.write(bytes));
    near.on("data", (bytes) => {
      const late = new Promise((resolve) => setTimeout(resolve, delayMs()));
      sent = Promise.all([sent, late]).then(() => {
        if (isCut) return;
        if (!trap || !bytes.includes(trap.text)) return void far.write(bytes);
        // All but the last message, which would tell the server that the statement is over.
        far.write(bytes.subarray(0, -5));
        isCut = true;
        trap.resolve();
      });
    });
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  url.port = relay.address().port;
  const close = () => {
    relay.close();
    for (const socket of sockets) socket.destroy();
  };
  atEnd(close);
  return { url: url.href, close, cutAt: (text) => new Promise((resolve) => (trap = { text, resolve })) };
}

/** A copy of a plane's data folder that reaches the database by another URL, with `changes` to its plane.json. */
export function copyInstance(plane, database, changes) {
  const data = newPath();
  cpSync(plane.data, data, { recursive: true });
  writeFileSync(join(data, "database.url"), database);
  writeFileSync(join(data, "plane.json"), JSON.stringify({ ...readPlaneConfig(data), ...changes }));
  return data;
}

/** Puts three instances at a plane's API address, each late by chance, and gives each request to any of them. */
export async function spreadApi(plane, random) {
  await plane.stop();
  const closing = new AbortController();
  const { url } = await startRelay(plane.database, () => random() * 2);
  const data = copyInstance(plane, url);
  const config = readPlaneConfig(data);
  const instances = await Promise.all([1, 2, 3].map(() => openPlane(data, config, closing.signal)));
  const routes = FEATURES.flatMap((feature) => feature.routes);
  const listeners = instances.map((instance) => createListener(instance, { routes, tokenOf: bearerOf }));
  const balancer = createHttpServer((...call) =>
    listeners[Math.floor(random() * 3)].emit("request", ...call),
  );
  await once(balancer.listen(config.port, "127.0.0.1"), "listening");
  atEnd(async () => {
    closing.abort();
    balancer.close().closeAllConnections();
    for (const { refusals, store } of instances) await refusals.flush().then(() => store.close());
  });
}
