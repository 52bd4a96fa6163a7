import * as z from "zod";
import { fingerprint, name, time } from "../model/fields.ts";
import type { Endpoints } from "./contract.ts";
import { freezeView } from "./freezes.ts";
import { subjectSummary } from "./proposals.ts";

export const statusApi = {
  "GET /healthz": { summary: "Whether the process answers", reply: z.object({ ok: z.literal(true) }) },
  "GET /readyz": {
    summary: "Whether the state can be read and locked, and shows no damage",
    reply: z.object({ ok: z.literal(true) }),
  },
  "GET /v1/openapi.json": { summary: "This document", reply: z.unknown() },
  "GET /v1/status": {
    summary: "Active freezes, and what waits for the caller",
    reply: z.object({
      person: name,
      token: name.nullable(),
      workspace: name,
      roles: z.array(name),
      plane_fingerprint: fingerprint,
      gateway_url: z.string(),
      freezes: z.array(freezeView),
      waiting: z.array(subjectSummary.extend({ decision: z.string() })),
      expiring: z.array(z.object({ what: z.enum(["service token", "agent key"]), name, expires_at: time })),
      checkpoint: z.string(),
    }),
  },
} satisfies Endpoints;

export const operationsApi = {
  "GET /metrics": {
    summary: "This instance's metrics, for Prometheus. A plane with a public URL wants a token.",
    stream: "text/plain; version=0.0.4",
    reply: z.string(),
  },
  "GET /v1/plane/integrity": {
    summary: "Look for damaged pages in the database. It refuses if there are any.",
    reply: z.object({ ok: z.literal(true) }),
  },
  "GET /v1/plane": {
    summary: "How this instance stands, for `outturn doctor`",
    reply: z.object({
      now: time,
      /** Null where the database's disk cannot be seen. */
      free_bytes: z.number().nullable(),
      reserve_bytes: z.number(),
      lift_quorum: z.number(),
      lifters: z.number(),
      /** Tells whether the caller runs under the same OS account, and nothing else. */
      account: z.string(),
    }),
  },
} satisfies Endpoints;
