import { v7 as uuid } from "uuid";
import { hashOf } from "../../../base/canonical.ts";
import { HOUR, iso } from "../../../base/time.ts";
import { verifySshsig } from "../../../crypto/sshsig.ts";
import { offlineApi } from "../../../protocol/api/offline.ts";
import type { SubjectView } from "../../../protocol/api/proposals.ts";
import { readAttestation } from "../../../protocol/formats/attestation.ts";
import { invalidSignature } from "../../../protocol/formats/statement.ts";
import { offlineLogin } from "../../../protocol/kinds/people.ts";
import type { Effect } from "../../../protocol/model/effect.ts";
import { loosens, notes } from "../../../protocol/model/safety.ts";
import { anyone, routesOf } from "../../routing/route.ts";
import { grantLogin } from "../people/login.ts";
import { signBundle } from "./bundles.ts";

const CHALLENGE_TTL_MS = HOUR;

const { reads, writes } = routesOf(offlineApi);

type LoginRequest = ReturnType<typeof offlineLogin.state>;

function loginItem(change: LoginRequest, now: number): SubjectView {
  const effect: Effect<LoginRequest, null, null> = {
    kind: offlineLogin.kind,
    workspace: null,
    origin: { person: null, agent: null, token: null },
    change,
    replaces: null,
    becomes: null,
    safety: [
      loosens(`the machine that holds the one-time key can read, propose and say no as ${change.person}`),
      notes("anyone can ask for this: sign only if `outturn login --offline` showed you this same hash"),
    ],
    diff: [],
    signers: [[{ count: 1, holding: [], person: change.person }]],
  };
  return {
    id: uuid(),
    kind: effect.kind,
    state: "pending",
    title: offlineLogin.title(effect),
    workspace: null,
    origin: effect.origin,
    loosens: true,
    hash: hashOf(effect),
    created_at: iso(now),
    expires_at: iso(now + CHALLENGE_TTL_MS),
    effect,
    context: { signed_by: [] },
    remaining_approvals: 1,
  };
}

function signerOf(proof: string, decision: string): string | undefined {
  try {
    return verifySshsig(proof, decision).fingerprint;
  } catch {
    return undefined;
  }
}

export const offlineLoginRoutes = [
  // As with any challenge, nothing is kept, and the answer is the same whether or not the person exists.
  reads("POST /v1/login/offline/challenge", anyone, async (reader, { plane, body }) => ({
    bundle: await signBundle(plane, reader, { workspaces: [], items: [loginItem(body, reader.now)] }),
  })),

  writes("POST /v1/login/offline", anyone, async (tx, { plane, body: { bundle, signature, proof } }) => {
    const item = (await readAttestation(plane.identity.publicKey, "bundle+jwt", bundle))?.items[0];
    if (item?.kind !== offlineLogin.kind) throw invalidSignature("this plane did not ask for that login");
    const { person, one_time_key } = item.effect.change as LoginRequest;
    if (signerOf(proof, signature) !== one_time_key) {
      throw invalidSignature("only the machine that asked for this login can redeem it");
    }
    return grantLogin(plane, tx, signature, {
      subject: item.id,
      hash: item.hash,
      expires_at: item.expires_at,
      person,
    });
  }),
];
