import { Flags } from "@oclif/core";
import { Refusal } from "../../../base/errors.ts";
import { parseSealKeyPin, requirePinnedSealKey } from "../../../client/sealing.ts";
import { nameTaken } from "../../../protocol/formats/binding.ts";
import { DEFAULT_WORKSPACE, UUID } from "../../../protocol/model/names.ts";
import type { Operator } from "../../framework/operator.ts";

export const SEAL_KEY_FLAG = {
  "seal-key": Flags.string({
    description: "The gateway's public key, in place of the pinned one",
    helpValue: "HEX",
  }),
};

interface SealTargetFlags {
  offline?: boolean;
  "seal-key"?: string | undefined;
  "all-workspaces"?: boolean;
}

function knownWorkspaceId({ workspace = DEFAULT_WORKSPACE, pins }: Operator): string {
  const id = UUID.test(workspace) ? workspace : pins?.workspaces.find(({ name }) => name === workspace)?.id;
  if (id) return id;
  throw new Refusal(
    "invalid_input",
    "Offline, --workspace needs the workspace's id, which `outturn workspaces show` prints.",
  );
}

/** The pinned key, which unless offline must also be the plane's present one. */
export async function pinnedSealKey(operator: Operator, flags: SealTargetFlags): Promise<string> {
  const pin = parseSealKeyPin(flags["seal-key"] ?? operator.sealKey);
  if (!flags.offline) await requirePinnedSealKey(await operator.api(), pin);
  return pin;
}

/** The key to seal to and the workspaces to bind, settled before anyone is asked for a secret. */
export async function sealTarget(
  operator: Operator,
  flags: SealTargetFlags,
): Promise<{ pin: string; workspaces: string[] }> {
  const pin = await pinnedSealKey(operator, flags);
  const everywhere = flags["all-workspaces"] ? "*" : undefined;
  if (flags.offline) return { pin, workspaces: [everywhere ?? knownWorkspaceId(operator)] };
  const api = await operator.api();
  return { pin, workspaces: [everywhere ?? (await api.call("GET /v1/workspace")).id] };
}

export async function requireFreeName(operator: Operator, name: string): Promise<void> {
  const { items } = await (await operator.api()).call("POST /v1/credentials/lookup", {
    body: { names: [name] },
  });
  if (items[0]?.state === "active") throw nameTaken(items[0].name);
}
