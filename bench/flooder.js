// Repeats one request on many connections until it is stopped. `{n}` in the request counts up.
import { once } from "node:events";
import { Pool } from "undici";

const [{ origin, connections, requests }] = await once(process, "message");
const pool = new Pool(origin, { connections });
let [sent, connected] = [0, 0];
pool.on("connect", () => ++connected === connections && process.send("connected"));

async function repeat(_, index) {
  const { path, ...request } = requests[index % requests.length];
  for (;;) {
    const { body } = await pool.request({ method: "GET", ...request, path: path.replace("{n}", ++sent) });
    await body.dump();
  }
}

process.once("disconnect", () => process.exit());
await Promise.all(Array.from({ length: connections }, repeat));
