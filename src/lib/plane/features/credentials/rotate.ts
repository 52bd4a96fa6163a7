import { Refusal } from "../../../base/errors.ts";
import { formatBytes, LIMITS } from "../../../base/limits.ts";
import { plural } from "../../../base/text.ts";
import type { SealedCredential, StoredItem } from "../../../protocol/api/credentials.ts";
import { nameTaken } from "../../../protocol/formats/binding.ts";
import { credentialRotate } from "../../../protocol/kinds/credentials.ts";
import { loosens, notes } from "../../../protocol/model/safety.ts";
import type { CredentialRow } from "../../../store/tables/credentials.ts";
import type { Reader } from "../../../store/transaction.ts";
import { implementKind, oneSignerWith } from "../../signing/kind.ts";
import type { Workspace } from "../../state/directory.ts";
import { bindingOf, findLiveCredential, viewCredential } from "./credentials.ts";
import { forgetRequest } from "./proposed-seals.ts";
import { isShared, replacedBy, replaceSeal } from "./replace.ts";
import { checkSeal, insertCredential, ownBindingOf } from "./upload.ts";

async function checkNew(reader: Reader, workspace: Workspace, item: SealedCredential): Promise<void> {
  if (ownBindingOf(item).workspaces.toString() !== workspace.id)
    throw new Refusal("invalid_input", `${item.name} is new, and so must be bound to this workspace alone.`);
  await checkSeal(reader, item);
  if (await findLiveCredential(reader, workspace.id, item.name)) throw nameTaken(item.name);
}

export const rotate = implementKind(credentialRotate, {
  authority: "credentials:rotate",
  large: true,
  async derive(tx, { credentials }, { workspace }) {
    if (
      credentials.reduce((sum, each) => sum + each.sealed.length + each.binding.length, 0) >
      LIMITS.credentialImportBytes
    )
      throw new Refusal(
        "too_large",
        `The seals are over the limit of ${formatBytes(LIMITS.credentialImportBytes)}.`,
      );
    const replaced: CredentialRow[] = [];
    const unchanged: StoredItem[] = [];
    for (const item of credentials) {
      const row = await replacedBy(tx, workspace, item);
      if (!row) await checkNew(tx, workspace, item);
      else if (row.sealed === item.sealed) unchanged.push({ ...viewCredential(row), status: "unchanged" });
      else replaced.push(row);
    }
    if (unchanged.length === credentials.length) return { unchanged: { items: unchanged } };
    const added = credentials.length - replaced.length - unchanged.length;
    const shared = replaced.some(isShared);
    return {
      replaces: { seals: replaced.map(({ name, fingerprint }) => ({ name, fingerprint })) },
      safety: [
        loosens(
          "from the next call, agents act as whoever the new secret belongs to; no card can show who that is",
        ),
        notes("hosts, headers and rules stay as they are, and each old seal is wiped"),
        ...(added > 0 ? [notes(`${plural(added, "new credential")}, which no rule uses yet`)] : []),
        ...(shared ? [notes("other workspaces use it too")] : []),
      ],
      signers: [
        [
          oneSignerWith(
            "credentials:rotate",
            ...(added > 0 ? (["credentials:seal"] as const) : []),
            ...(shared ? (["plane:admin"] as const) : []),
          ),
        ],
      ],
    };
  },
  async apply(tx, { credentials }, { workspace, subject, lastSigner: last }) {
    const actor = { person: last.person.name };
    const items: StoredItem[] = [];
    for (const item of credentials) {
      const row = await replacedBy(tx, workspace, item);
      items.push(
        row
          ? await replaceSeal(tx, row, item, actor)
          : { ...(await insertCredential(tx, workspace, item, bindingOf(item), actor)), status: "created" },
      );
    }
    await forgetRequest(tx, subject.id);
    return { items };
  },
});
