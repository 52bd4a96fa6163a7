import { Refusal } from "../../../base/errors.ts";
import { plural } from "../../../base/text.ts";
import { settingSet } from "../../../protocol/kinds/workspaces.ts";
import { loosens, notes, tightens } from "../../../protocol/model/safety.ts";
import { SETTINGS, type Setting, type SettingKey } from "../../../protocol/model/settings.ts";
import type { Reader } from "../../../store/transaction.ts";
import { implementKind, oneSignerWith, quorumOfLifters } from "../../signing/kind.ts";
import { liftersWithSecurityKeys, liftNeedsSecurityKey } from "../../signing/lifting-keys.ts";
import { currentLifters } from "../../state/directory.ts";
import { liftQuorum, setting, storeSetting } from "../../state/settings.ts";

export async function viewSetting(reader: Reader, key: SettingKey, workspaceId: string) {
  const { initial, level, summary } = SETTINGS[key];
  return { key, value: await setting(reader, key, workspaceId), default: initial, level, summary };
}

async function requireReachable(reader: Reader, quorum: number, withSecurityKeys: boolean): Promise<void> {
  const all = await currentLifters(reader);
  const lifters = withSecurityKeys ? liftersWithSecurityKeys(all) : all.length;
  const [which, next] = withSecurityKeys ? [" with a security key", "Enrol such keys"] : ["", "Add lifters"];
  if (quorum <= lifters) return;
  throw new Refusal(
    "quorum_unreachable",
    `The plane has ${plural(lifters, "lifter")}${which}, so a quorum of ${quorum} could never lift a freeze. ${next} first.`,
  );
}

export const set = implementKind(settingSet, {
  authority: "settings:write",
  async derive(tx, request, { workspace }) {
    const { key, value } = settingSet.state(request);
    const present = await setting(tx, key, workspace.id);
    if (value === present) return { unchanged: { key, value } };
    if (key === "lift_quorum") await requireReachable(tx, Number(value), await liftNeedsSecurityKey(tx));
    if (key === "lift_security_keys" && value === "required")
      await requireReachable(tx, await liftQuorum(tx), true);

    const { level, summary, looseness, warning, guardsLifting }: Setting = SETTINGS[key];
    const looser = looseness(value) > looseness(present);
    const safety = [(looser ? loosens : tightens)(`${summary}: ${present} → ${value}`)];
    if (looser && warning) safety.push(loosens(warning));
    if (key === "lift_quorum") safety.push(notes("an active freeze keeps the quorum that it was set with"));
    const lifters = looser && guardsLifting ? [quorumOfLifters(await liftQuorum(tx))] : [];
    const admin = oneSignerWith(level === "plane" ? "plane:admin" : "settings:write");
    return {
      replaces: { value: present },
      safety,
      signers: [[admin, ...lifters]],
      planeWide: level === "plane",
    };
  },
  async apply(tx, _request, { workspace, effect }) {
    await storeSetting(tx, effect.change.key, effect.change.value, workspace.id);
    return effect.change;
  },
});
