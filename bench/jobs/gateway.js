import { gatewayScene, SECRET } from "../gateway-scene.js";
import { startMitmproxy } from "../peers/mitmproxy.js";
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

export default async function gateway(options) {
  const plane = await readingThrough();
  const proxy = await startMitmproxy(options, plane.upstream);
  const peer = proxy && { ...proxy, url: proxy.url + PATH, right: REPLY };
  const what = "Gateway read with a credential, redacted, recorded";
  return [await raceRow(what, plane, peer, { ...options, atLeast: 8, note: "TLS upstream" })];
}
