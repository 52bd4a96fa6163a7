import * as z from "zod";
import { time } from "../model/fields.ts";
import type { Endpoints } from "./contract.ts";

export const operationsApi = {
  "GET /metrics": {
    summary: "This instance's metrics, for Prometheus. A plane with a public URL wants a token.",
    stream: "text/plain; version=0.0.4",
    reply: z.string(),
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
