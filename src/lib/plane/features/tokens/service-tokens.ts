import { Refusal } from "../../../base/errors.ts";
import { iso } from "../../../base/time.ts";
import { tokenCreate } from "../../../protocol/kinds/tokens.ts";
import { loosens, notes } from "../../../protocol/model/safety.ts";
import { findById } from "../../../store/lookup.ts";
import type { Reader } from "../../../store/transaction.ts";
import { notFound } from "../../auth/caller.ts";
import {
  insertToken,
  revokingTokens,
  type StoredToken,
  storedToken,
  viewTokenStatus,
} from "../../auth/token-rows.ts";
import { implementKind, oneSignerWith } from "../../signing/kind.ts";
import type { Workspace } from "../../state/directory.ts";
import { credentialNamed } from "../credentials/credentials.ts";

export const serviceTokensOf = (reader: Reader, workspaceId: string) =>
  reader.db
    .selectFrom("tokens")
    .selectAll()
    .where("workspace_id", "=", workspaceId)
    .where("type", "=", "service");

const newestNamed = (reader: Reader, workspace: Workspace, name: string) =>
  serviceTokensOf(reader, workspace.id)
    .where("name", "=", name.toLowerCase())
    .orderBy("id", "desc")
    .executeTakeFirst();

export async function serviceTokenNamed(
  reader: Reader,
  workspace: Workspace,
  reference: string,
): Promise<StoredToken> {
  const row =
    (await newestNamed(reader, workspace, reference)) ??
    (await findById(serviceTokensOf(reader, workspace.id), reference));
  if (!row) throw notFound("service token", reference, workspace, "tokens");
  return storedToken(row);
}

export async function viewServiceToken(reader: Reader, token: StoredToken) {
  const { authorities = [], audiences = [], credential_ids = [] } = token.terms;
  return {
    ...(await viewTokenStatus(reader, token)),
    name: token.name ?? "",
    authorities,
    audiences,
    credential_ids,
  };
}

export const create = implementKind(tokenCreate, {
  authority: "workspace:read",
  secretResult: true,
  async derive(tx, { name, authorities, audiences, credentials, ttl }, { workspace }) {
    const present = await newestNamed(tx, workspace, name);
    if (present?.revoked_at === null && (present.expires_at ?? 0) > tx.now) {
      throw new Refusal(
        "already_exists",
        `A service token is named ${name}. Choose another name, or revoke it first.`,
      );
    }
    if (authorities.includes("tokens:introspect") !== audiences.length > 0) {
      throw new Refusal(
        "invalid_input",
        "tokens:introspect and --audience go together: give both or neither.",
      );
    }
    if (credentials.length > 0 && !authorities.includes("credentials:rotate")) {
      throw new Refusal(
        "invalid_input",
        "--credential names what a token may rotate, so it needs credentials:rotate.",
      );
    }
    const credential_ids: string[] = [];
    for (const each of credentials) credential_ids.push((await credentialNamed(tx, workspace, each)).id);

    const safety = [loosens(`for ${ttl}, whoever holds the token has ${authorities.join(", ")}`)];
    if (credentials.length > 0) {
      safety.push(
        loosens(`it can replace the secret of ${credentials.join(", ")} with no card and no signature`),
      );
    }
    safety.push(
      notes("it holds no more than its signer does at the time, and can never confirm, approve or vote"),
    );
    return { becomes: { credential_ids }, safety, signers: [[oneSignerWith(...authorities)]] };
  },
  async apply(
    tx,
    { name, authorities, audiences, ttl },
    { plane, workspace, effect, lastSigner: { person } },
  ) {
    // An expired token of this name is revoked, so that a name stands for one token.
    await revokingTokens(tx)
      .where(({ and }) => and({ workspace_id: workspace.id, type: "service", name }))
      .execute();
    const terms = { authorities, audiences, credential_ids: effect.becomes.credential_ids };
    const { id, expires_at } = await insertToken(tx, {
      type: "service",
      person_id: person.id,
      workspace_id: workspace.id,
      name,
      terms,
      ttl,
    });
    const holder = { jti: id, workspace: workspace.id, sub: person.id, person: person.name, name };
    const token = await plane.tokens.sign({ use: "service", ...holder });
    return { id, name, workspace_id: workspace.id, token, expires_at: iso(expires_at ?? 0) };
  },
});
