import { Refusal } from "../../base/errors.ts";
import { isObject, textOf } from "../../base/json-values.ts";
import { LIMITS } from "../../base/limits.ts";
import type { Claims } from "../../plane/auth/token-signer.ts";
import { type PresentedCredentials, presentedBy } from "../../plane/decision/agent-caller.ts";
import { decide, grantIdsOf, preview } from "../../plane/decision/decide.ts";
import { prepareTurn, requireTurn } from "../../plane/decision/implicit-turn.ts";
import { isSandboxed } from "../../plane/decision/tool-call.ts";
import { decideOrWait, preferredWait } from "../../plane/decision/waiting.ts";
import { type ParsedWrite, parseWrite } from "../../plane/decision/write-gate.ts";
import { skillForTool } from "../../plane/features/skills/active-skills.ts";
import { isPinned } from "../../plane/features/skills/pins.ts";
import { briefText, briefToolDetail } from "../../plane/gates/brief.ts";
import type { Plane } from "../../plane/plane.ts";
import type { AuditFields } from "../../plane/routing/audit-fields.ts";
import { routesOf } from "../../plane/routing/route.ts";
import { runTask } from "../../plane/worker/run-task.ts";
import { CONFIRMATION_HEADER } from "../../protocol/api/headers.ts";
import { type ToolCheck, toolCheck, toolChecksApi } from "../../protocol/api/tool-checks.ts";
import type { Reader, Tx } from "../../store/transaction.ts";
import { agents } from "./approvals.ts";

const MAX_HIDDEN_TOOLS_RECORDED = 20;
const MAX_RECORDED_PATH_LENGTH = 200;

const { ownTransactions } = routesOf(toolChecksApi);

function readCheck(text: string): ToolCheck {
  try {
    const given = JSON.parse(text);
    // The schema's copy of the arguments would be slow, and may lack a key such as `__proto__`.
    const brief = isObject(given.arguments) ? { ...given, arguments: {} } : given;
    return { ...toolCheck.parse(brief), arguments: given.arguments };
  } catch {
    throw new Refusal(
      "invalid_input",
      `Send JSON with tool, a name of up to ${LIMITS.toolNameLength} characters, and arguments, an object.`,
    );
  }
}

/** Why two parsers could read the arguments differently. That matters only if a skill governs the tool. */
async function ambiguityIn(check: string): Promise<Refusal | undefined> {
  try {
    await runTask("formatOfSource", { check });
    return undefined;
  } catch (error) {
    if (error instanceof Refusal && error.code === "ambiguous_request") return error;
    throw error;
  }
}

/** Checks that the key is for the agent that the request names, and opens its turn if need be. */
async function prepareCaller(
  reader: Reader,
  { plane, caller, attempt }: { plane: Plane; caller: Claims; attempt: AuditFields },
  { agent, session }: Pick<ToolCheck, "agent" | "session">,
): Promise<PresentedCredentials> {
  if (agent !== undefined && agent !== caller.agent)
    throw new Refusal("forbidden", `This key runs agent ${caller.agent}, and no other.`);
  const presented = await prepareTurn(plane.store, reader, caller, session);
  attempt.session = presented.actor.session;
  return presented;
}

export const toolRoutes = [
  ownTransactions("POST /turn/check", agents, async (firstReader, request) => {
    const { plane, caller, body, headers, attempt, hasDisconnected } = request;
    const ambiguity = await ambiguityIn(body);
    const check = readCheck(body);
    attempt.tool = briefText(check.tool, LIMITS.toolNameLength);
    const { via } = check;
    if (via === "hook-denied") {
      // No such path is within a sandbox's reach. The hook goes on to ask about the call itself.
      if (isSandboxed(await presentedBy(firstReader, caller)))
        return { allowed: true as const, kind: "local" as const, sandboxed: true as const };
      attempt.path = briefText(textOf(check.arguments?.path), MAX_RECORDED_PATH_LENGTH);
      attempt.summary = `Protected path ${attempt.path}`;
      throw new Refusal("forbidden", "The hook denied this call, because it names a protected path.");
    }
    const call = { ...check, via, type: "tool" as const, arguments: check.arguments ?? {}, ambiguity };
    Object.assign(attempt, briefToolDetail(call.tool, call.arguments));
    const confirmation = headers[CONFIRMATION_HEADER]?.toString();
    let parsed: ParsedWrite | undefined;

    const prepare = async (reader: Reader) => {
      const expected = await preview(reader, await prepareCaller(reader, request, check), call);
      if (!expected?.gated) return;
      parsed = await parseWrite(expected.gated, { check: body }, parsed);
    };

    const decideAndRecord = async (tx: Tx) => {
      const presented = await requireTurn(tx, caller, check.session);
      attempt.session = presented.actor.session;
      const allowed = await decide(tx, presented, call, { plane, parsed, confirmation, hasDisconnected });
      const { write, exemption } = allowed;
      const kind = exemption ?? (write ? ("write" as const) : ("read" as const));
      const entry = {
        ...attempt,
        ...write,
        via,
        grants: grantIdsOf(allowed),
        route: undefined,
        decision: "allow",
      };
      tx.record(`tool.${kind}`, entry);
      return {
        allowed: true as const,
        kind,
        approval: write?.approval,
        session: presented.actor.session,
        sandboxed: isSandboxed(presented) || undefined,
        redact: allowed.redact,
      };
    };
    const ms = () => preferredWait(headers) ?? 0;
    return decideOrWait(plane, { timeoutMs: ms, hasDisconnected }, () =>
      plane.shares.run(caller, () => plane.store.allow(decideAndRecord, prepare)),
    );
  }),

  ownTransactions("POST /turn/tools", agents, (_reader, request) => {
    const { plane, caller, body, attempt } = request;
    const { skill, tools } = body;
    const comparePins = async (tx: Tx) => {
      const presented = await requireTurn(tx, caller, body.session);
      const { workspace } = await decide(tx, presented, { type: "turn" });
      const pinned: boolean[] = [];
      for (const { tool, hash } of tools)
        pinned.push(isPinned(await skillForTool(tx, workspace.id, tool), tool, { skill, hash }));
      const hidden = tools.filter((_, index) => !pinned[index]).slice(0, MAX_HIDDEN_TOOLS_RECORDED);
      const { session } = presented.actor;
      if (hidden.length > 0) {
        const summary = hidden.map(({ tool }) => briefText(tool, 80)).join(", ");
        const refused = { decision: "deny", code: "tool_changed", route: undefined };
        tx.record("tool.hidden", { ...attempt, ...refused, session, skill, summary });
      }
      return { pinned, session };
    };
    return plane.shares.run(caller, () =>
      plane.store.allow(comparePins, (reader) => prepareCaller(reader, request, body)),
    );
  }),
];
