import * as z from "zod";
import { flag, hash, name, pageOf, pageQuery, time } from "../model/fields.ts";
import type { Endpoints } from "./contract.ts";

const entry = z.looseObject({ seq: z.number(), at: time, type: z.string(), hash });

const filter = z.object({
  agent: name.optional(),
  person: name.optional(),
  session: z.string().max(36).optional(),
  type: z.string().max(64).optional().describe("A type, or the part of one before its dot"),
  since: time.optional(),
  until: time.optional(),
  writes: flag.describe("Only calls that an agent made to change something"),
});

export type AuditFilter = z.output<typeof filter>;

const seq = z.coerce.number<number>().int().min(0);

export const auditApi = {
  "GET /v1/audit": {
    summary: "List entries, newest first",
    query: pageQuery.extend(filter.shape),
    reply: pageOf(entry),
  },
  "GET /v1/audit/export": {
    summary: "Stream the whole chain as JSON Lines. The last entry carries a signed checkpoint.",
    stream: "application/jsonl",
    reply: entry,
  },
  "GET /v1/audit/checkpoint": {
    summary: "Get a signed checkpoint of the end of the audit log",
    reply: z.object({ seq: z.number(), hash, checkpoint: z.string() }),
  },
  "GET /v1/events": {
    summary: "Follow entries as server-sent events. Resume with `after` or Last-Event-ID.",
    query: filter.extend({ after: seq.optional() }),
    stream: "text/event-stream",
    reply: entry,
  },
} satisfies Endpoints;
