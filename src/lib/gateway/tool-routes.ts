import type { Attempt } from "../plane/core/attempt.ts";
import type { Plane } from "../plane/core/plane.ts";
import { routesOf } from "../plane/core/route.ts";
import type { Claims } from "../plane/core/token-signer.ts";
import type { Presented } from "../plane/decide/agent-caller.ts";
import { decide, grantIdsOf } from "../plane/decide/decide.ts";
import { askPatiently, preferredWait } from "../plane/decide/waiting.ts";
import { briefText } from "../plane/gates/brief.ts";
import { skillForTool } from "../plane/skills/governor.ts";
import { isPinned } from "../plane/skills/pins.ts";
import { CONFIRMATION_HEADER } from "../protocol/api/headers.ts";
import { type ToolCheck, toolCheck, toolChecksApi } from "../protocol/api/tool-checks.ts";
import { Refusal } from "../protocol/errors.ts";
import { isObject, textOf } from "../protocol/json-values.ts";
import { LIMITS } from "../protocol/limits.ts";
import type { Tx } from "../store/transaction.ts";
import { presentedInTurn } from "./in-turn.ts";
import { writeWhenReady } from "./not-yet.ts";
import { paceFor } from "./pacing.ts";
import { agents } from "./turn-routes.ts";
import { contentOf, type HeldBody } from "./write-body.ts";

const MOST_HIDDEN_ON_RECORD = 20;
const MAX_RECORDED_PATH_LENGTH = 200;

// These may open a turn or wait between transactions, so each takes the lock itself.
const { reads: waits } = routesOf(toolChecksApi);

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

/** The arguments exactly, to be shown and hashed. A doubt matters only if a skill governs the tool. */
async function readArguments(check: string): Promise<Pick<HeldBody, "content"> & { doubt?: Refusal }> {
  try {
    return { content: await contentOf({ check }) };
  } catch (error) {
    if (!(error instanceof Refusal) || error.code !== "ambiguous_request") throw error;
    return { content: { format: "none" }, doubt: error };
  }
}

async function inTurn(
  tx: Tx,
  { plane, caller, attempt }: { plane: Plane; caller: Claims; attempt: Attempt },
  { agent, session }: Pick<ToolCheck, "agent" | "session">,
): Promise<Presented> {
  if (agent !== undefined && agent !== caller.agent)
    throw new Refusal("forbidden", `This key runs agent ${caller.agent}, and no other.`);
  const presented = await presentedInTurn(plane, tx, caller, session);
  attempt.session = presented.actor.session;
  return presented;
}

export const toolRoutes = [
  waits("POST /turn/check", agents, async (_reader, request) => {
    const { plane, body, headers, attempt, isGone } = request;
    const pace = paceFor(body.length, isGone);
    const { content, doubt, check } = await pace(async () => ({
      ...(await readArguments(body)),
      check: readCheck(body),
    }));
    attempt.tool = briefText(check.tool, LIMITS.toolNameLength);
    const { via } = check;
    if (via === "hook-denied") {
      attempt.summary = `Protected path ${briefText(textOf(check.arguments?.path), MAX_RECORDED_PATH_LENGTH)}`;
      throw new Refusal("forbidden", "The hook denied this call, because it names a protected path.");
    }
    const call = { ...check, via, type: "tool" as const, arguments: check.arguments ?? {}, doubt };
    const confirmation = headers[CONFIRMATION_HEADER]?.toString();
    const ask = async (tx: Tx) => {
      const presented = await inTurn(tx, request, check);
      const writing = { plane, content: () => content, confirmation };
      const allowed = await decide(tx, presented, call, writing);
      const { write, unasked } = allowed;
      const kind = unasked ?? (write ? ("write" as const) : ("read" as const));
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
      };
    };
    const ms = () => preferredWait(headers) ?? 0;
    return askPatiently(plane, { ms, isGone }, () => writeWhenReady(plane.store, ask, pace));
  }),

  waits("POST /turn/tools", agents, (_reader, request) =>
    writeWhenReady(request.plane.store, async (tx) => {
      const { skill, tools } = request.body;
      const presented = await inTurn(tx, request, request.body);
      const { workspace } = await decide(tx, presented, { type: "turn" });
      const pinned: boolean[] = [];
      for (const { tool, hash } of tools)
        pinned.push(isPinned(await skillForTool(tx, workspace.id, tool), tool, { skill, hash }));
      const hidden = tools.filter((_, index) => !pinned[index]).slice(0, MOST_HIDDEN_ON_RECORD);
      if (hidden.length > 0) {
        const summary = hidden.map(({ tool }) => briefText(tool, 80)).join(", ");
        const refused = { decision: "deny", code: "tool_changed", route: undefined };
        tx.record("tool.hidden", { ...request.attempt, ...refused, skill, summary });
      }
      return { pinned, session: presented.actor.session };
    }),
  ),
];
