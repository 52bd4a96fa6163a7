import { killIfHung } from "../../../client/local-plane.ts";
import { freezeFromHost } from "../../../host/repair/freeze.ts";
import { isDatabaseBusy, withPlane } from "../../../host/repair/on-host.ts";
import { freezesApi } from "../../../protocol/api/freezes.ts";
import { validate } from "../../../protocol/model/fields.ts";
import { readDatabaseUrl } from "../../../server/data-folder.ts";
import { note } from "../../../terminal/terminal.ts";

/** Enough tries to outlast a hung instance's hold on PostgreSQL's lock. */
const MAX_ATTEMPTS = 3;

/** Freezes with no token and no running plane, by writing to the storage itself. */
export async function freezeInFolder(folder: string, body: unknown, workspace: string | undefined) {
  const request = validate(freezesApi["POST /v1/freezes"].body, body);
  for (let tries = MAX_ATTEMPTS; ; tries -= 1) {
    try {
      return await withPlane(folder, (plane) =>
        plane.store.write((tx) => freezeFromHost(plane, tx, request, workspace)),
      );
    } catch (error) {
      if (!isDatabaseBusy(error) || tries === 1) throw error;
      // SQLite's lock goes only with the process that holds it.
      if (!readDatabaseUrl(folder) && (await killIfHung(folder)))
        note(
          `The plane had hung while it held the database's lock, so it was ended. Start it with \`outturn plane start --data ${folder}\`.`,
        );
    }
  }
}
