import * as z from "zod";
import { defineKind } from "../model/effect.ts";
import { id, name, time } from "../model/fields.ts";
import { describeScope } from "../model/names.ts";

export const freezeScope = z.enum(["global", "workspace", "agent"]);

export type FreezeScope = z.output<typeof freezeScope>;

export const freezeReason = z.strictObject({ by: name, at: time, reason: z.string().nullable() });

export const freezeLift = defineKind({
  kind: "freeze.lift",
  decision: "lift",
  request: z.strictObject({ freeze: id }),
  replaces: z.strictObject({
    scope: freezeScope,
    target: name.optional(),
    /** Rises each time the scope is frozen again, which makes earlier votes lapse. */
    generation: z.number().int().min(1),
    /** Each is when, who and why, oldest first. */
    reasons: z.array(z.string()),
  }),
  result: z.object({}),
  title: ({ replaces: { scope, target = null } }) => `lift the freeze on ${describeScope({ scope, target })}`,
});

export const freezeKinds = [freezeLift];
