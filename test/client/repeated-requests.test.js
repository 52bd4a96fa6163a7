import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { expect, test } from "vitest";
import { ApiClient } from "../../src/lib/client/api-client.ts";
import { atEnd } from "../support/command.js";
import { startUpstream } from "../support/upstream.js";

/** A client with an open connection to a server that resets it on the next request, and then recovers. */
async function resettingOnce() {
  const server = await startUpstream();
  atEnd(server.close);
  const api = new ApiClient({ url: server.url });
  await api.call("GET /v1/agents");
  const answer = server.handler;
  server.handler = (_call, response) => {
    server.handler = answer;
    response.socket.resetAndDestroy();
  };
  return { server, api };
}

test("a POST that gets a reset is not sent again, and the caller learns that it may have been carried out", async () => {
  const { server, api } = await resettingOnce();
  await expect(api.call("POST /v1/proposals/{id}/confirm", { params: { id: "a" } })).rejects.toMatchObject({
    code: "unreachable",
    message: expect.stringContaining("may have been made"),
  });
  expect(server.calls.map(({ method }) => method)).toEqual(["GET", "POST"]);
});

test("a GET that gets a reset is sent again", async () => {
  const { server, api } = await resettingOnce();
  expect(await api.call("GET /v1/agents")).toEqual({ ok: true });
  expect(server.calls).toHaveLength(3);
});

const CLOSING_SERVER = `const server = require("node:http").createServer((request, response) => {
  if (request.url === "/close") server.closeIdleConnections();
  response.end("{}");
}).listen(0, "127.0.0.1", () => console.log(server.address().port));`;

test("a POST is not sent on a connection that was closed while the process was busy", async () => {
  const server = spawn(process.execPath, ["-e", CLOSING_SERVER]);
  atEnd(() => server.kill());
  const url = `http://127.0.0.1:${Number.parseInt((await once(server.stdout, "data"))[0], 10)}`;
  const api = new ApiClient({ url });
  await api.call("GET /v1/agents");
  execFileSync(process.execPath, ["-e", `fetch("${url}/close")`], { env: {} });
  expect(await api.call("POST /v1/freezes", { body: {} })).toEqual({});
});

test("a POST that was never sent says so", async () => {
  const server = await startUpstream();
  await server.close();
  await expect(new ApiClient({ url: server.url }).call("POST /v1/freezes")).rejects.toThrow(
    "nothing is listening",
  );
});
