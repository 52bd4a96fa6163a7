import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { connect } from "node:net";
import { buffer } from "node:stream/consumers";

const answerOk = (_call, response) =>
  response.setHeader("content-type", "application/json").end('{"ok":true}');

/**
 * A service on loopback: HTTPS when `tls` is an authority's `issue()`, else HTTP. Each request is read
 * whole, added to `calls` as `{ method, path, headers, body, servername }` and given to
 * `handler(call, response)`, which a test may replace at any time.
 */
export async function startUpstream({ tls, handler = answerOk } = {}) {
  const upstream = { calls: [], handler };
  return listen(upstream, tls, "request", async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    if (body === undefined) return;
    const { method, url: path, headers, socket } = request;
    const call = { method, path, headers, body, servername: socket.servername };
    upstream.calls.push(call);
    await upstream.handler(call, response);
  });
}

/**
 * A CONNECT proxy that adds `{ target, headers }` to `calls`. Whatever host is asked for, the tunnel
 * goes to 127.0.0.1, on `toPort` or else the port asked for. `credentials` is the `user:password` to demand.
 */
export async function startProxy({ tls, toPort, credentials } = {}) {
  const proxy = { calls: [] };
  const expected = credentials && `Basic ${Buffer.from(credentials).toString("base64")}`;
  return listen(proxy, tls, "connect", ({ url: target, headers }, client) => {
    proxy.calls.push({ target, headers });
    client.on("error", () => client.destroy());
    if (expected && headers["proxy-authorization"] !== expected) {
      client.end("HTTP/1.1 407 Proxy Authentication Required\r\n\r\n");
      return;
    }
    const server = connect(toPort ?? Number(target.split(":").at(-1)), "127.0.0.1", () => {
      client.write("HTTP/1.1 200 Connection Established\r\n\r\n");
      client.pipe(server).pipe(client);
    });
    server.on("error", () => client.end("HTTP/1.1 502 Bad Gateway\r\n\r\n"));
    client.on("close", () => server.destroy());
  });
}

/** Gives a mock its `port`, `url`, count of `connections` so far, and `close()`. */
async function listen(mock, tls, event, listener) {
  const server = (tls ? createHttpsServer : createHttpServer)({ ...tls, maxHeaderSize: 128 * 1024 });
  server.on(event, listener);
  const sockets = new Set();
  server.on("connection", (socket) => {
    mock.connections++;
    sockets.add(socket.on("close", () => sockets.delete(socket)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  return Object.assign(mock, {
    port,
    url: `${tls ? "https" : "http"}://127.0.0.1:${port}`,
    connections: 0,
    async close() {
      for (const socket of sockets) socket.destroy();
      await new Promise((resolve) => server.close(resolve));
    },
  });
}
