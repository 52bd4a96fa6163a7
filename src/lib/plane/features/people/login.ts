import { v7 as uuid } from "uuid";
import { Refusal } from "../../../base/errors.ts";
import { iso, MINUTE } from "../../../base/time.ts";
import { peopleApi } from "../../../protocol/api/people.ts";
import { attest, readAttestation } from "../../../protocol/formats/attestation.ts";
import { invalidSignature, loginStatement, type Statement } from "../../../protocol/formats/statement.ts";
import type { Tx } from "../../../store/transaction.ts";
import { actorOf } from "../../auth/actor.ts";
import { requireAuthority } from "../../auth/caller.ts";
import { findToken, insertToken, revokingTokens } from "../../auth/token-rows.ts";
import type { Plane } from "../../plane.ts";
import { apiCallers } from "../../routing/access.ts";
import { anyone, routesOf, tokensFor } from "../../routing/route.ts";
import { verifyFreshSigner } from "../../signing/signed-decisions.ts";
import { allWorkspaces } from "../../state/directory.ts";
import { PLANE_LEVEL } from "../../state/person-roles.ts";
import { currentSealKey } from "../../state/seal-keys.ts";
import { memberNamed } from "./people.ts";

const CHALLENGE_TTL_MS = 10 * MINUTE;

const { reads, writes } = routesOf(peopleApi);

/** Logging out works whatever has become of the login or the person. */
const anyLogin = tokensFor("outturn:api", async (_reader, claims) => {
  if (claims.use !== "service") return claims;
  throw new Refusal("forbidden", "A service token has no login to end. Use `outturn tokens revoke`.");
});

/** Gives tokens to whoever signed what is `expected`. The login takes the subject's id, so that it is given once. */
export async function grantLogin(
  plane: Plane,
  tx: Tx,
  signature: string,
  expected: Partial<Statement> & Pick<Statement, "subject" | "hash">,
) {
  const { person, fingerprint } = await verifyFreshSigner(plane, tx, signature, {
    ...expected,
    kind: "login",
  });
  if (await findToken(tx, expected.subject)) throw invalidSignature("it has been used. Log in again");

  await insertToken(tx, {
    id: expected.subject,
    type: "login",
    person_id: person.id,
    terms: { key: fingerprint },
  });
  tx.record("login", {
    visible_to: PLANE_LEVEL,
    person: person.name,
    summary: "log in",
    subject: expected.subject,
    effect_hash: expected.hash,
    signatures: [signature],
  });
  const holder = { jti: expected.subject, sub: person.id, person: person.name };
  return {
    person: person.name,
    token: await plane.tokens.sign({ use: "login", ...holder }),
    freeze_token: await plane.tokens.sign({ use: "freeze", ...holder }),
    gateway_url: plane.gatewayUrl,
    workspaces: (await allWorkspaces(tx)).filter(({ id }) => person.access.isMemberOf(id)),
  };
}

export const loginRoutes = [
  // The plane keeps nothing until a challenge comes back signed, so anonymous callers cannot fill its storage.
  reads("POST /v1/login/challenge", anyone, async (reader, { plane, body }) => ({
    plane_key: plane.identity.publicKey,
    challenge: await attest(plane.identity.privateKey, "challenge+jwt", {
      id: uuid(),
      nonce: body.nonce,
      seal_key: (await currentSealKey(reader)).public_key,
      expires_at: iso(reader.now + CHALLENGE_TTL_MS),
    }),
  })),

  writes("POST /v1/login", anyone, async (tx, { plane, body }) => {
    const claims = await readAttestation(plane.identity.publicKey, "challenge+jwt", body.challenge);
    if (!claims) throw invalidSignature("this plane did not set that challenge");
    const expected = loginStatement(plane.identity.fingerprint, body.challenge, claims);
    return grantLogin(plane, tx, body.signature, expected);
  }),

  writes("POST /v1/logout", anyLogin, async (tx, { caller: claims }) => {
    const { numUpdatedRows } = await revokingTokens(tx)
      .where("id", "=", claims.jti)
      .executeTakeFirstOrThrow();
    if (numUpdatedRows > 0)
      tx.record("logout", { visible_to: PLANE_LEVEL, ...actorOf(claims), summary: "log out" });
    return { person: claims.person ?? "" };
  }),

  writes("POST /v1/people/{name}/logout", apiCallers(), async (tx, { caller, params }) => {
    const own = caller.use === "login" && params.name.toLowerCase() === caller.person.name;
    if (!own) requireAuthority(caller, "access:revoke");
    const { id, name } = await memberNamed(tx, caller.workspace, params.name);
    const ended = await revokingTokens(tx)
      .where("person_id", "=", id)
      .where("type", "=", "login")
      .executeTakeFirstOrThrow();
    tx.record("person.logout", {
      visible_to: caller.workspace.id,
      ...caller.actor,
      summary: `log out ${name}`,
    });
    return { name, logins_ended: Number(ended.numUpdatedRows) };
  }),
];
