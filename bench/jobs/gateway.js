import { gatewayScene, SECRET } from "../gateway-scene.js";
import { load } from "../load.js";
import { startMitmproxy } from "../peers/mitmproxy.js";
import { startNginx } from "../peers/nginx.js";
import { raceRow } from "../rows.js";

const PATH = "/customers/42?expand=invoices";

const REPLY = JSON.stringify({
  id: "cus_4QFJOjw2pOmAGJ",
  name: "Example Trading",
  echoed: SECRET,
  invoices: [1, 2, 3].map((number) => ({ number, amount: 4200 * number, currency: "eur", paid: true })),
  next_page_token: "eyJvZmZzZXQiOjI1fQ",
});

export async function readingThrough(plane) {
  const answer = (_request, response) => response.setHeader("content-type", "application/json").end(REPLY);
  const scene = await gatewayScene(answer, plane);
  return { ...scene, url: scene.url + PATH, right: REPLY.replace(SECRET, "«redacted»") };
}

/** What one caller waits, beyond what the host itself takes. */
async function addedLatency(plane) {
  const { origin, authorization } = plane.upstream;
  const direct = await load(
    { url: origin + PATH, headers: { authorization }, right: REPLY, connections: 1 },
    3,
  );
  const through = await load({ ...plane, connections: 1 }, 3);
  const added = (percentile) => `${(through[percentile] - direct[percentile]).toFixed(2)} ms`;
  return {
    what: "Latency that the gateway adds for one caller",
    figure: added("p50"),
    note: `p99 ${added("p99")}`,
  };
}

async function ceiling(upstream, options) {
  const nginx = await startNginx(options, upstream);
  const target = nginx && { ...nginx, url: nginx.url + PATH, right: REPLY };
  const row =
    target &&
    (await raceRow(`The ceiling: ${nginx.name}, one header added`, target, undefined, { quick: true }));
  return row ? [{ ...row, memory: undefined }] : [];
}

export default async function gateway(options) {
  const plane = await readingThrough();
  const proxy = await startMitmproxy(options, plane.upstream);
  const peer = proxy && { ...proxy, url: proxy.url + PATH, right: REPLY };
  const what = "Gateway read with a credential, redacted, recorded";
  const row = await raceRow(what, plane, peer, { ...options, atLeast: 8, note: "TLS upstream" });
  return [row, await addedLatency(plane), ...(await ceiling(plane.upstream, options))];
}
