import { sameJson } from "../../../base/canonical.ts";
import { Refusal } from "../../../base/errors.ts";
import { iso } from "../../../base/time.ts";
import { requireBoundHost } from "../../../protocol/formats/binding.ts";
import { type ModelSettings, modelRemove, modelSet } from "../../../protocol/kinds/model.ts";
import { describeHost } from "../../../protocol/model/hosts.ts";
import { ADMIN_AGENT } from "../../../protocol/model/names.ts";
import { loosens, notes, type SafetyNote, tightens } from "../../../protocol/model/safety.ts";
import type { ModelRow } from "../../../store/tables/admin-agent.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import { implementKind } from "../../signing/kind.ts";
import type { Workspace } from "../../state/directory.ts";
import { agentNamed } from "../agents/agents.ts";
import { bindingOf, credentialById, requireUnrevoked, usableCredential } from "../credentials/credentials.ts";
import { refuseFrozenCredential } from "../egress/frozen-credentials.ts";
import { findModel } from "./model-route.ts";

async function modelSettingsOf(
  reader: Reader,
  { url, model, reach, credential_id }: ModelRow,
): Promise<ModelSettings> {
  const row = credential_id === null ? null : await credentialById(reader, credential_id);
  return { url, model, internal: reach === "internal", credential: row && { id: row.id, name: row.name } };
}

export const viewModel = async (reader: Reader, row: ModelRow) => ({
  ...(await modelSettingsOf(reader, row)),
  set_by: row.set_by,
  set_at: iso(row.set_at),
});

async function keyFor(reader: Reader, workspace: Workspace, name: string, host: string) {
  const row = requireUnrevoked(await usableCredential(reader, workspace, name));
  const binding = bindingOf(row);
  if (binding.kind !== "static")
    throw new Refusal(
      "invalid_input",
      "A model's key is a static credential, and not part of an OAuth client.",
    );
  requireBoundHost(binding, row.name, host);
  await refuseFrozenCredential(reader, row, await agentNamed(reader, workspace, ADMIN_AGENT));
  return { id: row.id, name: row.name };
}

function safetyOf({ url, internal, credential }: ModelSettings): SafetyNote[] {
  const { hostname, protocol } = new URL(url);
  return [
    loosens(
      `what people ask, and all that the admin agent reads in this workspace, is sent to ${describeHost(hostname)}`,
    ),
    credential &&
      loosens(`anyone who can read this workspace can ask, at the cost of credential ${credential.name}`),
    internal && loosens("internal: the host may have a private or loopback address"),
    protocol === "http:" && loosens("plain HTTP: calls, with any key, cross the network unencrypted"),
    notes(
      "a model that searches or fetches by itself could pass on what it reads, so choose one that does not",
    ),
  ].filter((note) => typeof note === "object" && note !== null);
}

const dropModel = (tx: Tx, workspaceId: string) =>
  tx.db.deleteFrom("models").where("workspace_id", "=", workspaceId).execute();

const set = implementKind(modelSet, {
  authority: "plane:admin",
  async derive(tx, request, { workspace }) {
    const { hostname, protocol } = new URL(request.url);
    if (protocol === "http:" && !request.internal)
      throw new Refusal("invalid_input", "Plain HTTP is only for a server marked --internal.");
    const credential =
      request.credential === null ? null : await keyFor(tx, workspace, request.credential, hostname);
    const terms = { ...request, credential };
    const row = await findModel(tx, workspace.id);
    const present = row ? await modelSettingsOf(tx, row) : null;
    if (row && sameJson(present, terms)) return { unchanged: await viewModel(tx, row) };
    return { replaces: present, becomes: { credential }, safety: safetyOf(terms) };
  },
  async apply(tx, { url, model, internal }, { workspace, effect, lastSigner: last }) {
    const row: ModelRow = {
      workspace_id: workspace.id,
      url,
      model,
      reach: internal ? "internal" : "public",
      credential_id: effect.becomes.credential?.id ?? null,
      set_by: last.person.name,
      set_at: tx.now,
    };
    await dropModel(tx, workspace.id);
    await tx.db.insertInto("models").values(row).execute();
    return viewModel(tx, row);
  },
});

const remove = implementKind(modelRemove, {
  authority: "plane:admin",
  async derive(tx, _request, { workspace }) {
    const row = await findModel(tx, workspace.id);
    if (!row) return { unchanged: {} };
    return {
      replaces: await modelSettingsOf(tx, row),
      safety: [tightens("`outturn ask` stops working in this workspace")],
    };
  },
  async apply(tx, _request, { workspace }) {
    await dropModel(tx, workspace.id);
    return {};
  },
});

export const modelKinds = [set, remove];
