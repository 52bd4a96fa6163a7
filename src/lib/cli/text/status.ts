import type { ReplyOf } from "../../protocol/api/index.ts";
import { describeScope, shortId, workspaceFlag } from "../../protocol/model/names.ts";
import { redactText } from "../../redact/text.ts";
import { joinSections } from "../../terminal/card.ts";
import { hangingIndent, relativeTime } from "../../terminal/layout.ts";
import { ESCAPE_WARNING, hasHiddenCharacters, inert } from "../../terminal/safe-text.ts";
import { details } from "../../terminal/table.ts";
import { stdoutSurface } from "../../terminal/terminal.ts";
import { howToLift } from "./freeze.ts";

type Status = Omit<ReplyOf<"GET /v1/status">, "checkpoint"> & { url: string; seal_key: string | null };

const ANSWERED_BY: Record<string, string> = {
  confirm: "proposals confirm",
  approve: "approvals approve",
  consent: "proposals confirm",
  lift: "freezes lift",
};

/** Freezes first, then what waits for this person, then who and where they are. */
export function statusText(status: Status): string[] {
  const { paint, width } = stdoutSurface();
  const indented = (text: string) => hangingIndent("  ", inert(redactText(text)), width);
  const section = (heading: string, rows: string[]) =>
    rows.length > 0 ? [paint.bold(heading), ...rows] : [];

  const freezes = status.freezes.map((freeze) => [
    paint.red.bold(inert(`FROZEN: ${describeScope(freeze)}`)),
    ...freeze.reasons
      .slice(-3)
      .flatMap(({ by, at, reason }) =>
        indented(`By ${by}, ${relativeTime(at)}${reason ? `: ${reason}` : ""}`),
      ),
    ...(freeze.reasons.slice(-3).some(({ reason }) => hasHiddenCharacters(reason ?? ""))
      ? indented(ESCAPE_WARNING)
      : []),
    ...howToLift(freeze).map((line) => `  ${inert(line)}`),
  ]);
  const waiting = status.waiting.flatMap(({ id, title, loosens, decision, workspace, origin }) => [
    ...indented(
      decision === "lift"
        ? `your vote, when it is safe to ${title}`
        : `${decision === "approve" ? `agent ${origin.agent} asks: ` : ""}${title}${loosens ? " (LOOSENS)" : ""}`,
    ),
    ...(ANSWERED_BY[decision]
      ? [inert(`    outturn ${ANSWERED_BY[decision]} ${shortId(id)}${workspaceFlag(workspace)}`)]
      : []),
  ]);
  if (status.waiting.filter(({ decision }) => decision === "approve").length > 1)
    waiting.push(...indented("Or answer requests as they come, with `outturn approvals watch`."));
  const expiring = status.expiring.flatMap(({ what, name, expires_at }) =>
    indented(`${what} ${name}, ${relativeTime(expires_at)}`),
  );

  return joinSections([
    ...(freezes.length > 0 ? freezes : [["Nothing is frozen."]]),
    waiting.length > 0 ? section("Waiting for you", waiting) : ["Nothing waits for you."],
    section("Expiring soon", expiring),
    details({
      You: status.token
        ? `service token ${status.token} of ${status.person}`
        : `${status.person} (${status.roles.join(", ")})`,
      Workspace: status.workspace,
      Plane: status.url,
      Gateway: status.gateway_url,
      Fingerprint: status.plane_fingerprint,
      "Seal key": status.seal_key ?? undefined,
    }),
  ]);
}
