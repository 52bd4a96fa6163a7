import type { Readable } from "node:stream";
import { Refusal } from "../base/errors.ts";
import { refuseNul } from "../base/file-text.ts";
import { parsePublicKey } from "../crypto/ssh-keys.ts";
import { linesIn } from "../files/lines.ts";
import type { Entry } from "../protocol/formats/audit-chain.ts";
import { AuditVerifier, brokenAt } from "../protocol/formats/audit-verify.ts";
import { PLANE_RESTORED } from "../protocol/model/audit-events.ts";
import type { Checkpoint } from "./checkpoints.ts";

export interface Expectations {
  /** The fingerprint of the plane whose log it must be. */
  plane?: string | undefined;
  /** Checkpoints that the plane signed earlier. */
  checkpoints: Checkpoint[];
  /** One more checkpoint, which can be read once the log has named the plane's key. It must be in the log. */
  given?: ((planeKey: string) => Promise<Checkpoint>) | undefined;
  /**
   * The entry of a restore that the user accepts. Later checkpoints may cover entries that the restore
   * lost.
   */
  acceptedRestore?: number | undefined;
  /** Called periodically with the number of entries checked. */
  onProgress?: (entries: number) => void;
  /** A file may be older than a checkpoint. The live log may not. */
  live?: { seq: number; keys: { person: string; fingerprint: string }[] } | undefined;
}

const notAnExport = (cause: string) =>
  new Refusal(
    "invalid_input",
    `This is not an export of the audit log: ${cause}. Give a file from \`outturn audit export\` or \`outturn audit archive\`.`,
  );

function parseLine(line: string, seq: number): Entry {
  try {
    const entry = JSON.parse(line);
    if (typeof entry.type === "string" && (seq > 1 || "seq" in entry)) return entry;
  } catch {}
  // The wrong file is a mistake, and not a sign of tampering.
  if (seq === 1 && !refuseNul(line, "The export").startsWith('{"seq"'))
    throw notAnExport("its first line is not an entry");
  throw brokenAt(seq, "its line is cut short or is not an entry");
}

function compareKeys(verifier: AuditVerifier, keys: { person: string; fingerprint: string }[]): void {
  const unenrolled = keys.find(({ person, fingerprint }) => verifier.keys.get(fingerprint) !== person);
  if (!unenrolled) return;
  throw new Refusal(
    "audit_broken",
    `The plane accepts the key ${unenrolled.fingerprint} for ${unenrolled.person}, and no signed change in the audit log enrols it.`,
    { ok: false, first_bad_entry: null },
  );
}

/** Anyone who can write the database can claim a restore, so a claim alone excuses nothing. */
const lostInRestore = ({ seq, at }: Entry, seen: number): Refusal =>
  brokenAt(
    seq,
    `the plane was restored from a backup there, at ${at}, and the entries up to ${seen} that it signed for ` +
      `earlier are gone. If your team did that, run this once with --accept-restore ${seq}`,
  );

const notARestore = (seq: number) =>
  new Refusal("invalid_input", `Entry ${seq} is not a restore, so nothing was accepted.`);

/** Reads a log in JSON Lines to its end, and throws `audit_broken` at the first thing wrong. */
export async function verifyLog(
  input: Readable,
  { plane, given, live, acceptedRestore, onProgress, ...known }: Expectations,
) {
  const checkpoints = known.checkpoints.filter(
    ({ seq }) => seq < (acceptedRestore ?? Number.POSITIVE_INFINITY),
  );
  const verifier = new AuditVerifier();
  const checkpointSeqs = new Set(checkpoints.map(({ seq }) => seq));
  let last: Entry | undefined;
  let restore: Entry | undefined;
  let mustReach = 0;
  for await (const lines of linesIn(input)) {
    for (const line of lines) {
      last = parseLine(line, verifier.entries + 1);
      verifier.add(last);
      const { seq, hash } = last;
      if (seq % 10_000 === 0) onProgress?.(seq);
      if (last.type === PLANE_RESTORED) restore = last;
      if (seq === acceptedRestore && restore !== last) throw notARestore(seq);
      if (seq === 1 && plane && parsePublicKey(verifier.planeKey).fingerprint !== plane) {
        throw brokenAt(1, `it creates a plane other than ${plane}`);
      }
      if (seq === 1 && given) {
        const saved = await given(verifier.planeKey);
        checkpoints.push(saved);
        checkpointSeqs.add(saved.seq);
        mustReach = saved.seq;
      }
      if (checkpointSeqs.has(seq) && checkpoints.some((each) => each.seq === seq && each.hash !== hash)) {
        if (restore) throw lostInRestore(restore, seq);
        throw brokenAt(
          seq,
          "it is not the entry that the plane signed for earlier, so the log was rewritten at or before it",
        );
      }
      if (seq === live?.seq) compareKeys(verifier, live.keys);
    }
  }

  const furthest = live || !last?.checkpoint ? Math.max(0, ...checkpointSeqs) : mustReach;
  if (acceptedRestore !== undefined && acceptedRestore > verifier.entries) throw notARestore(acceptedRestore);
  if (furthest > verifier.entries) {
    if (restore) throw lostInRestore(restore, furthest);
    throw brokenAt(
      verifier.entries + 1,
      `it is missing, though the plane signed earlier for ${furthest} entries`,
    );
  }
  if (!last?.checkpoint) {
    throw brokenAt(
      verifier.entries + 1,
      "the log stops here with no closing checkpoint, so its end is unproven and may have been cut",
    );
  }
  await verifier.close(last.checkpoint);
  const { entries, hidden, decisions, hash, planeKey } = verifier;
  const end: Checkpoint = { seq: entries, hash, checkpoint: last.checkpoint };
  const anchored = Math.max(0, ...[...checkpointSeqs].filter((seq) => seq <= entries));
  return { entries, hidden, decisions, end, anchored, plane: parsePublicKey(planeKey).fingerprint };
}
