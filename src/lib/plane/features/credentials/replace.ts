import { Refusal } from "../../../base/errors.ts";
import type { SealedCredential, StoredItem } from "../../../protocol/api/credentials.ts";
import { isForEveryWorkspace } from "../../../protocol/formats/binding.ts";
import type { CredentialRow } from "../../../store/tables/credentials.ts";
import type { Reader, Tx } from "../../../store/transaction.ts";
import type { Actor } from "../../auth/actor.ts";
import type { Workspace } from "../../state/directory.ts";
import { bindingOf, credentialsOf, requireUnrevoked, viewCredential } from "./credentials.ts";
import { checkSeal, sealColumns } from "./upload.ts";

export const isShared = (row: Pick<CredentialRow, "binding">): boolean => {
  const binding = bindingOf(row);
  return isForEveryWorkspace(binding) || binding.workspaces.length > 1;
};

/** The credential that a seal would replace, if it is not a new one's. */
export async function replacedBy(reader: Reader, workspace: Workspace, item: SealedCredential) {
  const row = await credentialsOf(reader, workspace.id).where("id", "=", item.id).executeTakeFirst();
  if (!row) return undefined;
  requireUnrevoked(row);
  if (row.binding !== item.binding || row.name !== item.name) {
    throw new Refusal(
      "invalid_input",
      `A rotation keeps the name and binding of ${row.name}. For other hosts or another header, seal a new credential.`,
    );
  }
  await checkSeal(reader, item);
  return row;
}

export async function replaceSeal(
  tx: Tx,
  row: CredentialRow,
  item: SealedCredential,
  actor: Actor,
): Promise<StoredItem> {
  if (row.sealed === item.sealed) return { ...viewCredential(row), status: "unchanged" };
  const rotated = {
    ...sealColumns(item),
    revision: item.revision ?? row.revision,
    rotated_by: actor.token ?? actor.person ?? null,
    rotated_at: tx.now,
  };
  await tx.db.updateTable("credentials").set(rotated).where("id", "=", row.id).execute();
  return { ...viewCredential({ ...row, ...rotated }), status: "rotated" };
}
