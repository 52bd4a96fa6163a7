import { Refusal } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { readJsonIfPresent, writePrivateJson } from "../files/private-files.ts";
import { readUserText } from "../files/user-files.ts";
import { readAttestation } from "../protocol/formats/attestation.ts";
import type { Profile } from "./home.ts";

export interface Checkpoint {
  seq: number;
  hash: string;
  checkpoint: string;
}

const MAX_CHECKPOINTS = 64;

const fileOf = (profile: Profile) => profile.path("checkpoints.json");

export const knownCheckpoints = (profile: Profile): Checkpoint[] => readJsonIfPresent(fileOf(profile)) ?? [];

/** The one checkpoint that a file holds, bare or in `--json` output. Its signature is yet to be checked. */
export async function readCheckpointFile(path: string): Promise<string> {
  const words = (await readUserText(path, LIMITS.secretBytes)).split(/[\s"]+/);
  const [saved, ...others] = new Set(words.filter((word) => /^eyJ[\w-]+\.[\w-]+\.[\w-]+$/.test(word)));
  if (saved !== undefined && others.length === 0) return saved;
  throw new Refusal(
    "invalid_input",
    saved === undefined
      ? `${path} holds no checkpoint. Give a file with the line that \`outturn audit checkpoint\` printed.`
      : `${path} holds ${others.length + 1} checkpoints. Give a file with one.`,
  );
}

export async function readCheckpoint(planeKey: string, checkpoint: string): Promise<Checkpoint> {
  const claims = await readAttestation(planeKey, "checkpoint+jwt", checkpoint);
  if (!claims) throw new Refusal("pin_mismatch", "That checkpoint was not signed by the pinned plane.");
  return { seq: claims.seq, hash: claims.hash, checkpoint };
}

/** Earlier checkpoints are kept until the chain is verified, or a rewrite could hide behind a newer one. */
export async function rememberCheckpoint(profile: Profile, signed: string): Promise<void> {
  const seen = await readCheckpoint(profile.read().plane_key, signed);
  const known = knownCheckpoints(profile);
  if (known.some(({ hash }) => hash === seen.hash)) return;
  const kept = known.length < MAX_CHECKPOINTS ? known : known.filter((_, index) => index % 2 === 0);
  writePrivateJson(fileOf(profile), [...kept, seen]);
}

/** After a verification, its final checkpoint replaces every earlier one. */
export function replaceCheckpoints(profile: Profile, verified: Checkpoint, { keepLater = true } = {}): void {
  const later = knownCheckpoints(profile).filter(({ seq }) => keepLater && seq > verified.seq);
  writePrivateJson(fileOf(profile), [verified, ...later]);
}
