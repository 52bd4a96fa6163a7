import { once } from "node:events";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { beforeAll, expect, test } from "vitest";
import { MAX_OPEN_PER_ADDRESS } from "../../src/lib/server/anonymous-limiter.ts";
import { eventually } from "../support/command.js";
import { startEgressPlane } from "../support/egress.js";
import { addGatedService, approve, firstWaiting, waitingFrom } from "../support/gates.js";
import { codeOf } from "../support/plane.js";

let plane;
beforeAll(async () => {
  plane = await startEgressPlane();
});

const requestTo = ({ prefix, turn }, method, path, headers = [], body = "") =>
  [
    `${method} ${prefix}${path} HTTP/1.1`,
    "Host: gateway",
    `Authorization: Bearer ${turn.turn_token}`,
    ...(body ? ["Content-Type: application/json", `Content-Length: ${body.length}`] : []),
    ...headers,
    "",
    body,
  ].join("\r\n");

/** Sends them all on one connection, without waiting for a reply. */
function sendTogether(requests, url = plane.gatewayUrl) {
  const socket = connect(new URL(url).port, "127.0.0.1").on("error", () => {});
  socket.write(requests.join(""));
  return socket;
}

test("requests sent without waiting are answered in order, one at a time", async () => {
  let [open, mostOpen] = [0, 0];
  const service = await plane.addService({
    async handler({ path }, response) {
      mostOpen = Math.max(mostOpen, ++open);
      await plane.api("/readyz");
      open -= 1;
      response.end(`[${path}]`);
    },
  });
  const paths = Array.from({ length: 30 }, (_, index) => `/${index}`);
  const socket = sendTogether([
    ...paths.map((path) => requestTo(service, "GET", path)),
    "GET /nowhere HTTP/1.1\r\nHost: gateway\r\n\r\n",
    requestTo(service, "GET", "/last", ["Connection: close"]),
  ]);
  const replies = (await text(socket)).match(/(?<=\[)\/\w+|(?<=HTTP\/1.1 )404/g);
  expect(replies).toEqual([...paths, "404", "/last"]);
  expect(mostOpen).toBe(1);
});

test("one connection that has too many waiting is closed", async () => {
  const service = await plane.addService({ handler() {} });
  const socket = sendTogether(Array(300).fill(requestTo(service, "GET", "/")));
  await new Promise((closed) => socket.resume().on("close", closed));
  expect(service.upstream.calls.length).toBeLessThanOrEqual(1);
});

test("callers with no token who pipeline and hang up keep no place", async () => {
  const request = "POST /v1/login HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n\r\n{}";
  for (let round = 0; round <= MAX_OPEN_PER_ADDRESS; round++) {
    const socket = sendTogether(Array(5).fill(request), plane.url);
    await once(socket, "data");
    socket.resetAndDestroy();
  }
  await eventually(async () => expect(await codeOf(plane.api("/readyz"))).toBe("allowed"));
});

test("a write behind another on a connection that is closed spends nothing", async () => {
  const books = await addGatedService(plane);
  const charges = [1, 2].map((amount) => JSON.stringify({ customer: "cus_1", amount }));
  const post = (body) => books.post("/charges", body, { headers: { "content-type": "application/json" } });
  const { approval } = (await post(charges[1])).json;
  const socket = sendTogether(
    charges.map((body) => requestTo(books, "POST", "/charges", ["Prefer: wait=60"], body)),
  );
  await eventually(async () => expect(await waitingFrom(plane.ops, books)).toHaveLength(2));
  await once(socket.resume().end(), "close");
  await approve(plane.ops, approval);
  // A call that still waited would be woken no later than this one.
  const witness = books.post("/notes", {}, { headers: { prefer: "wait=60" } });
  await eventually(async () => expect(await waitingFrom(plane.ops, books)).toHaveLength(2));
  await approve(plane.ops, (await firstWaiting(plane.ops, books)).id);
  await witness;
  expect(books.upstream.calls.map(({ path }) => path)).toEqual(["/notes"]);
  expect(await codeOf(post(charges[1]))).toBe("allowed");
});
