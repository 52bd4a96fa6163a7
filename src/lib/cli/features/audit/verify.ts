import { createReadStream } from "node:fs";
import { plural } from "../../../base/text.ts";
import {
  type Checkpoint,
  knownCheckpoints,
  readCheckpoint,
  readCheckpointFile,
  replaceCheckpoints,
} from "../../../client/checkpoints.ts";
import { verifyLog } from "../../../client/verify-log.ts";
import { cannotRead, STANDARD_INPUT } from "../../../files/user-files.ts";
import { setProgressLabel } from "../../../terminal/progress.ts";
import type { Operator } from "../../framework/operator.ts";
import { done, type Outcome } from "../../framework/outcome.ts";
import { planeFingerprint } from "../log-in.ts";

interface VerifyFlags {
  file?: string | undefined;
  checkpoint?: string | undefined;
  plane?: string | undefined;
  "accept-restore"?: number | undefined;
}

async function liveLog(operator: Operator) {
  const api = await operator.api();
  await api.call("GET /v1/plane/integrity");
  const live = await api.call("GET /v1/keys");
  return { live, input: await api.open("GET /v1/audit/export") };
}

const fileLog = (file: string) => ({
  live: undefined,
  input: file === STANDARD_INPUT ? process.stdin : createReadStream(file),
});

const onProgress = (entries: number) => setProgressLabel(`Checked ${entries} entries`);

export async function verifyAuditLog(operator: Operator, flags: VerifyFlags): Promise<Outcome> {
  const plane = flags.plane === undefined ? operator.pins?.plane_fingerprint : planeFingerprint(flags.plane);
  const isOwnPlane = plane !== undefined && plane === operator.pins?.plane_fingerprint;
  const checkpoints: Checkpoint[] = isOwnPlane ? knownCheckpoints(operator.profile) : [];
  const saved = flags.checkpoint === undefined ? undefined : await readCheckpointFile(flags.checkpoint);
  const { input, live } = flags.file === undefined ? await liveLog(operator) : fileLog(flags.file);
  const given = saved ? (planeKey: string) => readCheckpoint(planeKey, saved) : undefined;

  const acceptedRestore = flags["accept-restore"];
  const { end, ...found } = await verifyLog(input, {
    plane,
    checkpoints,
    given,
    live,
    acceptedRestore,
    onProgress,
  })
    .catch((error) =>
      Promise.reject(flags.file !== undefined && "syscall" in error ? cannotRead(flags.file, error) : error),
    )
    .finally(() => input.destroy());
  if (isOwnPlane) replaceCheckpoints(operator.profile, end, { keepLater: acceptedRestore === undefined });

  const notes = [
    found.hidden > 0 &&
      `${plural(found.hidden, "entry", "entries")} that you may not read, or that were archived, kept their place in the chain.`,
    plane === undefined && `No plane is pinned here. Check that this is yours: ${found.plane}`,
    found.anchored > 0
      ? `It holds the checkpoint seen earlier at entry ${found.anchored}.`
      : "No earlier checkpoint is known here, so the end of the log is unproven: the plane could have cut it.",
  ];
  return {
    json: { ok: true, ...found, hash: end.hash },
    text: done(
      `The audit log verifies: ${plural(found.entries, "entry", "entries")}, ${plural(found.decisions, "signed decision")}.`,
      ...notes.filter((each) => each !== false),
    ),
  };
}
