import { parseDuration } from "../../base/time.ts";
import { type LifetimeKey, SETTINGS, type SettingKey } from "../../protocol/model/settings.ts";
import type { Reader, Tx } from "../../store/transaction.ts";
import { PLANE_LEVEL } from "./person-roles.ts";

const settingLevel = (key: SettingKey, workspaceId: string): string =>
  SETTINGS[key].level === "plane" ? PLANE_LEVEL : workspaceId;

export function setting(reader: Reader, key: SettingKey, workspaceId = PLANE_LEVEL): Promise<string> {
  const level = settingLevel(key, workspaceId);
  return reader.cached([`setting ${key}`, level], async () => {
    const row = await reader.db
      .selectFrom("settings")
      .select("value")
      .where("level", "=", level)
      .where("key", "=", key)
      .executeTakeFirst();
    return row?.value ?? SETTINGS[key].initial;
  });
}

/** In milliseconds. */
export const lifetime = (reader: Reader, key: LifetimeKey, workspaceId = PLANE_LEVEL): Promise<number> =>
  reader.cached([`lifetime ${key}`, workspaceId], async () => {
    return parseDuration(await setting(reader, key, workspaceId)) ?? 0;
  });

export const liftQuorum = async (reader: Reader): Promise<number> =>
  Number(await setting(reader, "lift_quorum"));

export async function storeSetting(
  tx: Tx,
  key: SettingKey,
  value: string,
  workspaceId = PLANE_LEVEL,
): Promise<void> {
  await tx.db
    .insertInto("settings")
    .values({ level: settingLevel(key, workspaceId), key, value })
    .onConflict((conflict) => conflict.columns(["level", "key"]).doUpdateSet({ value }))
    .execute();
}
