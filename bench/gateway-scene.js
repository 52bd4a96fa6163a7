import { once } from "node:events";
import { createServer } from "node:https";
import { atEnd } from "../test/support/command.js";
import { createAuthority } from "../test/support/tls.js";
import { benchPlane } from "./support.js";

export const SECRET = "Bench9f3bQ7xw2Lm5Zr8KdSecret";

/** A plane whose agent reaches a TLS upstream with a credential. A call without it is answered 401. */
export async function gatewayScene(handler, given) {
  const authority = createAuthority();
  atEnd(authority.remove);
  const upstream = createServer(authority.issue(), (request, response) =>
    request.headers.authorization === `Bearer ${SECRET}`
      ? handler(request, response)
      : response.writeHead(401).end(),
  );
  await once(upstream.listen(0, "127.0.0.1"), "listening");
  atEnd(() => upstream.close().closeAllConnections());

  const { json, signed, recorded, env } = given ?? (await benchPlane());
  const { pid } = await json(["plane", "start", "--ca-file", authority.caFile]);
  await json(["credentials", "seal", "api", "--host", "127.0.0.1", "--prefix", "Bearer "], { input: SECRET });
  await signed(["agents", "add", "reader"]);
  const place = `127.0.0.1:${upstream.address().port}`;
  const { base_url } = await signed([
    "egress",
    "add",
    place,
    "--agent",
    "reader",
    "--credential",
    "api",
    "--internal",
  ]);
  const { turn_token } = await json(["sessions", "start", "--agent", "reader"]);
  return {
    url: base_url,
    headers: { authorization: `Bearer ${turn_token}` },
    pid,
    env,
    json,
    recorded,
    upstream: { origin: `https://${place}`, caFile: authority.caFile, authorization: `Bearer ${SECRET}` },
  };
}
