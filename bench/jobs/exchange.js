import { delegationScene, FORM, many } from "../delegation-scene.js";
import { startOidcProvider } from "../peers/oidc-provider.js";
import { raceRow } from "../rows.js";

export const exchanging = (server, path = "/oauth/token") => ({
  ...server,
  url: server.url + path,
  headers: FORM,
  fresh: (count) => many(count, server.tokenBody),
  right: '"access_token":"ey',
});

export default async function exchange(options) {
  const scene = await delegationScene(options);
  const provider = await startOidcProvider(options, scene, "jwt");
  const [plane, peer] = [exchanging(scene), provider && exchanging(provider, "/token")];
  return [
    await raceRow("Token exchange, recorded", plane, peer, { ...options, atLeast: 2, note: scene.size }),
  ];
}
