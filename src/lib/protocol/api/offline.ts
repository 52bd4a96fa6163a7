import * as z from "zod";
import { LIMITS } from "../../base/limits.ts";
import { extensionTimes } from "../kinds/approvals.ts";
import { fingerprint, id, name } from "../model/fields.ts";
import type { Endpoints } from "./contract.ts";
import { peopleApi } from "./people.ts";
import { type SubjectView, subjectState } from "./proposals.ts";

/** What a plane signs for a machine that cannot ask it. With no items it serves only to pin the plane. */
export type Bundle = {
  plane_key: string;
  url: string;
  gateway_url: string;
  seal_key: string;
  workspaces: { id: string; name: string }[];
  /** By the plane's clock. */
  exported_at: string;
  items: SubjectView[];
};

const signature = z.string().max(8192);

const extend = extensionTimes.optional().describe("For an extended approval: how many times it may be used");

export const offlineApi = {
  "POST /v1/offline/bundles": {
    summary: "Get what waits for signatures, signed by the plane. Without ids, all that the caller can see.",
    body: z.object({ ids: z.array(z.string().max(64)).max(LIMITS.bundleItems).optional(), extend }),
    reply: z.object({ bundle: z.string(), more: z.boolean().describe("More waits than one bundle holds") }),
  },
  "POST /v1/offline/decisions": {
    summary: "Hand in a decision that anyone signed, on whatever it names",
    body: z.object({ signature: signature.nullish(), extend }),
    reply: z.object({
      id,
      person: name,
      state: subjectState,
      remaining_approvals: z.number().int(),
      kind: z.string().optional().describe("With title and workspace, only for a caller who may see it"),
      title: z.string().optional(),
      workspace: name.nullish(),
      result: z.unknown().optional().describe("Only for the signer"),
    }),
  },
  "POST /v1/login/offline/challenge": {
    summary: "Get a bundle that asks a person to log in the holder of a one-time key",
    body: z.object({ person: name, one_time_key: fingerprint }),
    reply: z.object({ bundle: z.string() }),
  },
  "POST /v1/login/offline": {
    summary: "Trade that bundle, the person's decision and the one-time key's signature over it for tokens",
    body: z.object({ bundle: z.string().max(8192), signature, proof: signature }),
    reply: peopleApi["POST /v1/login"].reply,
  },
} satisfies Endpoints;
