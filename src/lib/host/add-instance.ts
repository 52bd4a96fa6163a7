import { Refusal } from "../base/errors.ts";
import { checkPlaneConfig, type PlaneConfig, urlsOf } from "../files/plane-config.ts";
import type { PostgresUrl } from "../net/postgres-url.ts";
import { readDatabaseUrl, readIdentity, readSealKeys } from "../server/data-folder.ts";
import { createDataFolder } from "./data-folder.ts";

/** Writes the folder of one more instance, to be carried to its host. Only a gateway's gets the seal key. */
export async function addInstance(
  folder: string,
  out: string,
  wanted: PlaneConfig,
  own: PostgresUrl | undefined,
) {
  const shared = readDatabaseUrl(folder);
  if (!shared) {
    throw new Refusal(
      "invalid_input",
      "Several instances need PostgreSQL. Move there with `outturn plane backup` and `outturn plane restore --database`.",
    );
  }
  const config = checkPlaneConfig(wanted);
  if (config.port === 0 || config.gateway_port === 0)
    throw new Refusal("invalid_input", "Name the ports: a free one cannot be picked for another host.");
  const sealKeys = config.role === "api" ? undefined : readSealKeys(folder);
  await createDataFolder(
    out,
    { config, identity: readIdentity(folder), sealKeys, database: own ?? shared },
    async () => {},
  );
  return { data: out, role: config.role ?? null, holds_seal_key: sealKeys !== undefined, ...urlsOf(config) };
}
