import * as z from "zod";

/** What some servers send with a tool call and insist on having back. Only plain text and signatures fit. */

const signed = z.object({ thought_signature: z.string() }).optional();

/** On a call, from Gemini. */
export const callSignature = z.object({ google: signed, vertex: signed });

export const reasoningDetail = z.object({
  type: z.enum(["reasoning.text", "reasoning.summary", "reasoning.encrypted"]),
  index: z.int().nullish(),
  id: z.string().nullish(),
  format: z.string().nullish(),
  text: z.string().nullish(),
  summary: z.string().nullish(),
  data: z.string().nullish(),
  signature: z.string().nullish(),
});

export type ReasoningDetail = z.output<typeof reasoningDetail>;

/** On a message: the first from DeepSeek and similar servers, the second from OpenRouter. */
export const reasoning = z.object({
  reasoning_content: z.string().optional(),
  reasoning_details: z.array(reasoningDetail).optional(),
});

export type Reasoning = z.output<typeof reasoning>;
