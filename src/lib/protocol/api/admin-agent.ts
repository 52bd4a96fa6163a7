import * as z from "zod";
import { LIMITS } from "../../base/limits.ts";
import { modelView } from "../kinds/model.ts";
import { id, pageOf, pageQuery, time } from "../model/fields.ts";
import { callSignature, reasoning } from "../model/reasoning.ts";
import type { Endpoints } from "./contract.ts";
import { subjectSummary } from "./proposals.ts";

const toolCall = z.object({
  id: z.string(),
  name: z.string(),
  arguments: z.string(),
  extra_content: callSignature.optional(),
});

export type ToolCall = z.output<typeof toolCall>;

const assistantMessage = z.object({
  role: z.literal("assistant"),
  content: z.string(),
  calls: z.array(toolCall),
  reasoning: reasoning.optional(),
});

const toolMessage = z.object({ role: z.literal("tool"), call: z.string(), content: z.string() });

/** All that the loop may add to a transcript: it cannot speak as the person or as the plane. */
export const loopMessage = z.discriminatedUnion("role", [assistantMessage, toolMessage]);

export type LoopMessage = z.output<typeof loopMessage>;

/** A `note` says what became of a proposal. */
const message = z.discriminatedUnion("role", [
  z.object({ role: z.enum(["user", "note"]), content: z.string() }),
  assistantMessage,
  toolMessage,
]);

export type Message = z.output<typeof message>;

const transcriptSummary = z.object({ id, title: z.string(), started_at: time, updated_at: time });

export type TranscriptSummary = z.output<typeof transcriptSummary>;

const adding = {
  body: z.object({ messages: z.array(message).min(1) }),
  bodyLimit: LIMITS.transcriptBytes,
  reply: transcriptSummary,
};

export const adminAgentApi = {
  "GET /v1/model": {
    summary: "Read which model the admin agent uses in this workspace",
    reply: z.object({ model: modelView.nullable() }),
  },
  "GET /v1/sessions/{id}/proposals": {
    summary: "List the proposals of a session that still wait, oldest first",
    reply: z.object({ items: z.array(subjectSummary) }),
  },
  "GET /v1/transcripts": {
    summary: "List your conversations with the admin agent, newest first",
    query: pageQuery,
    reply: pageOf(transcriptSummary),
  },
  "POST /v1/transcripts": { summary: "Start a transcript, which only you can read", status: 201, ...adding },
  "GET /v1/transcripts/{id}": {
    summary: "Read a transcript. The id `last` means the one that you added to last.",
    reply: transcriptSummary.extend({ messages: z.array(message) }),
  },
  "POST /v1/transcripts/{id}/messages": { summary: "Add to a transcript", ...adding },
  "POST /v1/transcripts/{id}/remove": { summary: "Delete a transcript", reply: transcriptSummary },
} satisfies Endpoints;
