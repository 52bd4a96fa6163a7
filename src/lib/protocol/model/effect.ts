import * as z from "zod";
import type { DecisionKind } from "../formats/statement.ts";
import type { AuditEvent } from "./audit-events.ts";
import { AUTHORITIES } from "./authorities.ts";
import { id, name } from "./fields.ts";

/** `count` distinct people who each hold all of `holding`; with `person`, that one person. */
const requirement = z.strictObject({
  count: z.number().int().min(1),
  holding: z.array(z.enum(AUTHORITIES)),
  person: name.optional(),
});

export type Requirement = z.output<typeof requirement>;

/**
 * The frame that every effect shares. A signature covers the hash of the whole, so each field is on
 * the card, and a field that a client does not know makes the effect unsignable there.
 */
export const effectSchema = z.strictObject({
  kind: z.string(),
  /** Null for a change to the whole plane. */
  workspace: z.strictObject({ id, name }).nullable(),
  /** Who asked: a person, an agent for a person or for nobody, or a person's service token. */
  origin: z.strictObject({ person: name.nullable(), agent: name.nullable(), token: name.nullable() }),
  change: z.unknown(),
  replaces: z.unknown(),
  becomes: z.unknown(),
  safety: z.array(z.strictObject({ direction: z.enum(["loosens", "tightens", "notes"]), text: z.string() })),
  diff: z.array(
    z.strictObject({
      file: z.string(),
      status: z.enum(["added", "changed", "removed"]),
      lines: z.array(z.string()),
    }),
  ),
  /** Who must sign: any one of these lists, with every requirement in it met. */
  signers: z.array(z.array(requirement).min(1)).min(1),
});

type Frame = z.output<typeof effectSchema>;

export interface Effect<Change = unknown, Replaces = unknown, Becomes = unknown>
  extends Omit<Frame, "change" | "replaces" | "becomes"> {
  /** What was asked for. */
  change: Change;
  /** The present state that it replaces; null where there is none. */
  replaces: Replaces;
  /** The resulting state, as the plane derived it. */
  becomes: Becomes;
}

/** One kind of thing that a person can sign, as both the plane and the command line know it. */
export interface KindSpec<
  Input = unknown,
  Request = unknown,
  Change = unknown,
  Replaces = unknown,
  Becomes = unknown,
  Result = unknown,
> {
  kind: AuditEvent;
  decision: DecisionKind;
  request: z.ZodType<Request, Input>;
  change: z.ZodType<Change>;
  /** The request as it appears in the effect. A command compares this with what it asked for. */
  state(request: Request): Change;
  replaces: z.ZodType<Replaces>;
  becomes: z.ZodType<Becomes>;
  /** What applying it gives back. */
  result: z.ZodType<Result>;
  /** A phrase for the top of the card. It may use only fields whose schema keeps them plain. */
  title(effect: Effect<Change, Replaces, Becomes>): string;
  /** The change as sentences, which the card shows before its fields. */
  inWords?(effect: Effect<Change, Replaces, Becomes>): string[];
  /** A few sentences that end a long card, where they are still on the screen when it is signed. */
  inShort?(effect: Effect<Change, Replaces, Becomes>): string[];
}

type Optional = "decision" | "change" | "state" | "replaces" | "becomes";

/** By default a kind is confirmed, states its request as it is, and replaces nothing. */
export function defineKind<Input, Request, Result, Change = Request, Replaces = null, Becomes = null>(
  spec: Omit<KindSpec<Input, Request, Change, Replaces, Becomes, Result>, Optional> &
    Partial<Pick<KindSpec<Input, Request, Change, Replaces, Becomes, Result>, Optional>>,
): KindSpec<Input, Request, Change, Replaces, Becomes, Result> {
  const defaults: Pick<KindSpec, Optional> = {
    decision: "confirm",
    change: spec.request,
    state: (request) => request,
    replaces: z.null(),
    becomes: z.null(),
  };
  return { ...defaults, ...spec } as KindSpec<Input, Request, Change, Replaces, Becomes, Result>;
}
