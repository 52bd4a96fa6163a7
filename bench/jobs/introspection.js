import { delegationScene, FORM, tokensFrom } from "../delegation-scene.js";
import { startOidcProvider } from "../peers/oidc-provider.js";
import { raceRow } from "../rows.js";

export const introspecting = (server, tokens, path = "/oauth/introspect") => ({
  ...server,
  url: server.url + path,
  headers: { ...FORM, authorization: server.resourceServer },
  bodies: tokens.map((token) => `token=${token}`),
  right: '"active":true',
});

export default async function introspection(options) {
  const scene = await delegationScene(options);
  const tokens = await scene.tokens();
  const provider = await startOidcProvider(options, scene, "opaque");
  const theirs = provider && (await tokensFrom(`${provider.url}/token`, tokens.length, provider.tokenBody));
  const plane = introspecting(scene, tokens);
  const peer = provider && introspecting(provider, theirs, "/token/introspection");
  const note = `${scene.size}, ${tokens.length} tokens`;
  return [await raceRow("Introspection, recorded", plane, peer, { ...options, atLeast: 3, note })];
}
