import { Refusal } from "../../base/errors.ts";
import { greetPlane } from "../../client/login.ts";
import { type Finding, failed, ok, skipped, type Verdict } from "../../doctor/finding.ts";
import { checkFileModes, checkKeychain } from "../../doctor/local-checks.ts";
import { checkAccount, checkClock, checkDisk, checkPins, checkQuorum } from "../../doctor/plane-checks.ts";
import { prose } from "../../terminal/prose.ts";
import { inert } from "../../terminal/safe-text.ts";
import { resultSurface } from "../../terminal/terminal.ts";
import type { Operator } from "../framework/operator.ts";
import { EXIT, type Outcome } from "../framework/outcome.ts";

const OF_THE_PLANE = ["plane", "pins", "clock", "disk", "quorum", "account"];

const MARGIN = 19;

const beside = (label: string, text: string): string =>
  label.padEnd(MARGIN) + prose(inert(text), resultSurface(), { start: MARGIN, indent: MARGIN }).join("\n");

/** Runs as many checks as it can. The first call that fails is a finding too. */
async function askPlane(operator: Operator): Promise<Record<string, Verdict>> {
  const verdicts = Object.fromEntries(
    OF_THE_PLANE.map((check) => [check, skipped("It needs an answer from the plane.")]),
  );
  try {
    const { connection } = operator;
    verdicts.pins = checkPins(await greetPlane(connection), connection.pinned, operator.sealKey);
    const [api, asked] = [await operator.api(), Date.now()];
    const standing = await api.call("GET /v1/plane");
    return {
      ...verdicts,
      plane: ok(`${connection.url} answers, can write, and takes your token.`),
      clock: checkClock(standing, [asked, Date.now()]),
      disk: checkDisk(standing),
      quorum: checkQuorum(standing),
      account: checkAccount(standing),
    };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const [, cause = error.message, remedy] = /^(.*?\.) (.*)$/s.exec(error.message) ?? [];
    const verdict = failed(cause, remedy ?? "See the plane's log on its host.");
    return { ...verdicts, [error.code === "pin_mismatch" ? "pins" : "plane"]: verdict };
  }
}

export async function diagnose(operator: Operator, data: string): Promise<Outcome> {
  const verdicts = {
    ...(await askPlane(operator)),
    files: checkFileModes([operator.home.folder, data]),
    keychain: await checkKeychain(operator.profile),
  };
  const checks: Finding[] = Object.entries(verdicts).map(([check, verdict]) => ({ check, ...verdict }));
  const healthy = checks.every(({ status }) => status !== "failed");
  const text = checks.flatMap(({ check, status, detail, remedy }) => [
    beside(`${status.padEnd(9)}${check}`, detail),
    ...(remedy ? [beside("", remedy)] : []),
  ]);
  return { json: { ok: healthy, checks }, text, exit: healthy ? EXIT.done : EXIT.failed };
}
