import { Refusal } from "../../base/errors.ts";
import { handshakeWithPlane } from "../../client/login.ts";
import { type CheckResult, type Finding, failed, ok, skipped, warning } from "../../doctor/finding.ts";
import { checkFileModes, checkKeychain } from "../../doctor/local-checks.ts";
import { checkAccount, checkClock, checkDisk, checkPins, checkQuorum } from "../../doctor/plane-checks.ts";
import { whyNoSandbox } from "../../enforce/sandbox/check.ts";
import { inert } from "../../terminal/safe-text.ts";
import { stdoutSurface } from "../../terminal/terminal.ts";
import { wrapMessage } from "../../terminal/wrap-message.ts";
import type { Operator } from "../framework/operator.ts";
import { EXIT, type Outcome } from "../framework/outcome.ts";

const PLANE_CHECKS = ["plane", "pins", "clock", "disk", "quorum", "account"];

const MARGIN = 19;

const beside = (label: string, text: string): string =>
  label.padEnd(MARGIN) +
  wrapMessage(inert(text), stdoutSurface(), { start: MARGIN, indent: MARGIN }).join("\n");

/** Runs as many checks as it can. The first call that fails is a finding too. */
async function askPlane(operator: Operator): Promise<Record<string, CheckResult>> {
  const verdicts = Object.fromEntries(
    PLANE_CHECKS.map((check) => [check, skipped("It needs an answer from the plane.")]),
  );
  try {
    const { connection } = operator;
    verdicts.pins = checkPins(await handshakeWithPlane(connection), connection.pinned, operator.sealKey);
    const [api, asked] = [await operator.api(), Date.now()];
    const status = await api.call("GET /v1/plane");
    verdicts.clock = checkClock(status, [asked, Date.now()]);
    await api.call("GET /v1/plane/integrity");
    return {
      ...verdicts,
      plane: ok(`${connection.url} answers, can write, shows no damage, and takes your token.`),
      disk: checkDisk(status),
      quorum: checkQuorum(status),
      account: checkAccount(status),
    };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const [, cause = error.message, remedy] = /^(.*?\.) (.*)$/s.exec(error.message) ?? [];
    const verdict = failed(cause, remedy ?? "See the plane's log on its host.");
    return { ...verdicts, [error.code === "pin_mismatch" ? "pins" : "plane"]: verdict };
  }
}

/** Only a warning, because a machine that runs no agent needs none. */
async function checkSandbox(): Promise<CheckResult> {
  const problem = await whyNoSandbox();
  if (!problem) return ok("`outturn run` can make a sandbox here.");
  const [, cause = problem, cure = ""] = /^(.*?\.) (.*)$/s.exec(problem) ?? [];
  return warning(cause, cure);
}

export async function diagnose(operator: Operator, data: string): Promise<Outcome> {
  const verdicts = {
    ...(await askPlane(operator)),
    files: checkFileModes([operator.home.folder, data]),
    keychain: await checkKeychain(operator.profile),
    sandbox: await checkSandbox(),
  };
  const checks: Finding[] = Object.entries(verdicts).map(([check, verdict]) => ({ check, ...verdict }));
  const healthy = checks.every(({ status }) => status !== "failed");
  const text = checks.flatMap(({ check, status, detail, remedy }) => [
    beside(`${status.padEnd(9)}${check}`, detail),
    ...(remedy ? [beside("", remedy)] : []),
  ]);
  return { json: { ok: healthy, checks }, text, exit: healthy ? EXIT.done : EXIT.failed };
}
