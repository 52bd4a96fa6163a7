import * as z from "zod";
import { Refusal } from "../../base/errors.ts";
import { defineKind } from "../model/effect.ts";
import { hash, id, name, time } from "../model/fields.ts";

/** An operation, act, unit or field, as a skill names it. */
export const word = z.string().regex(/^[\w$@][\w$@.:/[\]-]{0,127}$/, "must be a name that a skill gives");

const TARGET = /^[\w.:@/+=-]{1,128}$/;

export function requirePlainTarget(target: string): string {
  if (TARGET.test(target)) return target;
  throw new Refusal(
    "invalid_target",
    "A target is 1 to 128 letters, digits and . _ : @ / + = -. For any other target, a person must approve the call itself.",
  );
}

const skillVersion = z.strictObject({ name, version: z.number().int().min(1) });

export const risk = z.enum(["low", "medium", "high"]);

const bytes = z.discriminatedUnion("format", [
  z.strictObject({ format: z.literal("text"), text: z.string() }),
  z.strictObject({ format: z.literal("binary"), bytes: z.number().int(), sha256: hash }),
]);

const objectId = z.string().regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/);

/** `fast-forward` is an update that the pack proves to keep the old commit. Any other `update` may not. */
const refUpdate = z.strictObject({
  ref: z.string(),
  action: z.enum(["create", "fast-forward", "update", "delete"]),
  from: objectId,
  to: objectId,
});

/** The size and hash are those of the whole body, with its pack. */
const gitPush = z.strictObject({
  format: z.literal("git-push"),
  updates: z.array(refUpdate),
  options: z.array(z.string()),
  bytes: z.number().int(),
  sha256: hash,
});

/** JSON is carried as text, since the form that is hashed would round its numbers. */
const body = z.union([
  z.strictObject({ format: z.enum(["json", "form"]), text: z.string() }),
  z.strictObject({
    format: z.literal("multipart"),
    parts: z.array(z.strictObject({ headers: z.string(), content: bytes })),
  }),
  gitPush,
  bytes,
]);

/** All but `tool` are for a call from the hook. See `HookFindings`. */
const toolDestination = z.strictObject({
  tool: z.string(),
  session: id.exactOptional(),
  folder: z.string().exactOptional(),
  project: z.string().exactOptional(),
  caution: z.string().exactOptional(),
});

export type ToolDestination = z.output<typeof toolDestination>;

/** Everything that the approval of one call is bound to, besides the agent and its person. */
const gatedCall = z.strictObject({
  /** Null for a tool that no skill names. */
  skill: skillVersion.nullable(),
  /** Empty for a write that no gate matches. */
  gates: z.array(z.strictObject({ operation: word, act: word, risk, reversible: z.boolean() })),
  /** Each value is JSON text, or null if the call has no such field. */
  bound: z.array(z.strictObject({ name: word, value: z.string().nullable() })),
  /** The fields that are left out of `to` and `body`, and may hold anything. */
  free: z.array(word),
  to: z.union([
    toolDestination,
    z.strictObject({
      method: z.string().regex(/^[A-Z-]{1,20}$/),
      host: z.string().regex(/^[\w.:[\]-]+$/),
      path: z.string(),
      query: z.string(),
      headers: z.array(z.tuple([z.string(), z.string()])),
      credential: z.strictObject({ id, name }).nullable(),
    }),
  ]),
  /** A tool's arguments are a JSON body. */
  body: body.nullable(),
});

export type GatedCall = z.output<typeof gatedCall>;
export type Body = z.output<typeof body>;
export type GitPush = z.output<typeof gitPush>;
export type RefUpdate = z.output<typeof refUpdate>;
export type Bytes = z.output<typeof bytes>;

/** That of the riskiest gate. A write that no gate describes counts as high. */
export const riskOf = (gates: GatedCall["gates"]) =>
  risk.options.findLast((level) => gates.some((gate) => gate.risk === level)) ?? "high";

/** One act on one thing, such as `refund` on the `order` whose `order_id` has this value. */
const unit = z.strictObject({ act: word, risk, unit: word, field: word, value: z.string() });

export type Unit = z.output<typeof unit>;

export const DEFAULT_EXTENSION_TIMES = 10;

export const MAX_EXTENSION_TIMES = 100;

export const extensionTimes = z.coerce.number<number>().int().min(2).max(MAX_EXTENSION_TIMES);

const extension = z.strictObject({ units: z.array(unit).min(1), times: extensionTimes, session: id });

export type Extension = z.output<typeof extension>;

/** With an extension it is an extended approval, which has its own effect and hash. */
export const approvalGive = defineKind({
  kind: "approval.give",
  decision: "approve",
  request: z.strictObject({ call: gatedCall, extension: extension.nullable() }),
  change: gatedCall,
  state: ({ call }) => call,
  becomes: extension.nullable(),
  result: z.object({}),
  title: ({ change: { gates, to, skill }, becomes }) => {
    const acts = [...new Set(gates.map(({ act }) => act))].join(" and ");
    const what =
      "tool" in to
        ? `${acts || "a tool call"} with ${skill?.name ?? "no skill"}`
        : `${acts || to.method} at ${to.host}`;
    return becomes ? `${what}, up to ${becomes.times} times` : what;
  },
});

const issued = z.strictObject({ agent: name, action: word, target: z.string(), skill: name.optional() });

export const approvalIssue = defineKind({
  kind: "approval.issue",
  request: issued,
  change: issued.extend({ target: z.string().regex(TARGET) }),
  state: (request) => ({ ...request, target: requirePlainTarget(request.target) }),
  becomes: z.strictObject({
    skill: skillVersion,
    operations: z.array(z.strictObject({ name: word, target_field: word, risk })),
    lasts: z.string(),
  }),
  result: z.object({ id, token: z.string(), expires_at: time }),
  title: ({ change }) => `let agent ${change.agent} ${change.action} ${change.target} once, unwatched`,
});

export const skillWritesOn = defineKind({
  kind: "skill.writes_on",
  request: z.strictObject({ name }),
  replaces: z.strictObject({ version: z.number().int(), writes: z.literal("off") }),
  result: z.object({ name, version: z.number(), writes: z.literal("on") }),
  title: ({ change }) => `turn on writes for skill ${change.name}`,
});

const chatPerTurn = z.number().int().min(0).max(100);

export const skillChat = defineKind({
  kind: "skill.chat",
  request: z.strictObject({ name, per_turn: chatPerTurn }),
  replaces: z.strictObject({ version: z.number().int(), per_turn: chatPerTurn }),
  result: z.object({ name, per_turn: chatPerTurn }),
  title: ({ change }) =>
    `turn ${change.per_turn > 0 ? "on" : "off"} chat confirmation for skill ${change.name}`,
});

export const approvalKinds = [approvalGive, approvalIssue, skillWritesOn, skillChat];
