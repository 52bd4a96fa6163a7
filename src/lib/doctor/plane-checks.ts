import { formatBytes } from "../base/limits.ts";
import { plural } from "../base/text.ts";
import { SECOND } from "../base/time.ts";
import type { PlaneHandshake } from "../client/login.ts";
import { accountFingerprint } from "../files/account.ts";
import type { ReplyOf } from "../protocol/api/index.ts";
import { type CheckResult, failed, ok, skipped, warning } from "./finding.ts";

type PlaneInfo = ReplyOf<"GET /v1/plane">;

const MAX_SKEW_MS = 30 * SECOND;

export function checkPins(
  { fingerprint, claims }: PlaneHandshake,
  pinned: string | undefined,
  sealKey: string | undefined,
): CheckResult {
  if (sealKey !== undefined && sealKey.toLowerCase() !== claims.seal_key) {
    return failed(
      "The plane's seal key is not the one pinned here, so sealing is refused.",
      "Ask an owner whether the key was rotated. If it was not, freeze.",
    );
  }
  if (!pinned) return skipped("No plane is pinned here.");
  return ok(`The plane proved that it is ${fingerprint}, with the pinned seal key.`);
}

/** The plane read its clock somewhere between `asked` and `answered`. */
export function checkClock({ now }: PlaneInfo, [asked, answered]: [number, number]): CheckResult {
  const skew = Math.max(asked - Date.parse(now), Date.parse(now) - answered, 0);
  if (skew <= MAX_SKEW_MS) return ok("This machine's clock agrees with the plane's.");
  return failed(
    `This machine's clock and the plane's are ${Math.round(skew / SECOND)} seconds apart, and expiries depend on both.`,
    "Turn on time synchronisation on both, as with `timedatectl set-ntp true`.",
  );
}

export function checkDisk({ free_bytes, reserve_bytes }: PlaneInfo): CheckResult {
  if (free_bytes === null) {
    return warning(
      "The plane cannot see PostgreSQL's disk, so it keeps no reserve.",
      "Set max_database_mib in each instance's plane.json to what the database may grow to.",
    );
  }
  const detail = `${formatBytes(Math.max(0, free_bytes))} is free, and the reserve is ${formatBytes(reserve_bytes)}.`;
  const remedy = "Free some space on the plane's host, or run `outturn audit archive` there.";
  if (free_bytes < reserve_bytes) return failed(`${detail} Agents are being refused.`, remedy);
  return free_bytes < 4 * reserve_bytes ? warning(detail, remedy) : ok(detail);
}

export function checkQuorum({ lift_quorum, lifters }: PlaneInfo): CheckResult {
  const detail = `Lifting a freeze takes ${lift_quorum} of ${plural(lifters, "lifter")}.`;
  if (lifters < lift_quorum)
    return failed(detail, "Enrol another with `outturn plane recover` on the plane's host.");
  if (lifters > lift_quorum) return ok(detail);
  return warning(
    `${detail} If one key is lost, only the recovery code can help.`,
    "Add one more: `outturn people add NAME --key LINE --role lifter`.",
  );
}

export function checkAccount({ account }: PlaneInfo): CheckResult {
  if (account !== accountFingerprint())
    return ok("The plane runs under another account or on another machine.");
  return warning(
    "The plane runs under this account, so an agent with a shell here can reach its keys and data.",
    "Give it an account of its own with `outturn plane install`, or run agents elsewhere.",
  );
}
