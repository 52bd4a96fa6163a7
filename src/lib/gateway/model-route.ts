import * as z from "zod";
import { Refusal } from "../base/errors.ts";
import type { ModelRoute } from "../plane/features/admin-agent/model-route.ts";
import type { BodySource } from "../plane/gates/source.ts";
import { runTask } from "../plane/worker/run-task.ts";
import { callSignature, reasoning } from "../protocol/model/reasoning.ts";
import type { GatewayCall } from "./call.ts";

/** Some servers fetch a schema that is referred to by its URL. */
function refersOutside(schema: unknown): boolean {
  if (typeof schema !== "object" || schema === null) return false;
  return Object.entries(schema).some(([key, value]) =>
    /^\$(\w*ref|id)$/i.test(key) ? typeof value !== "string" || !value.startsWith("#") : refersOutside(value),
  );
}

const ownFunction = <Shape extends z.ZodRawShape>(shape: Shape) => ({
  type: z.literal("function"),
  function: z.strictObject({ name: z.string().regex(/^[\w-]{1,64}$/), ...shape }),
});

const message = z.strictObject({
  role: z.enum(["system", "developer", "user", "assistant", "tool"]),
  content: z
    .union([z.string(), z.array(z.strictObject({ type: z.literal("text"), text: z.string() }))])
    .nullish(),
  name: z.string().optional(),
  tool_call_id: z.string().optional(),
  tool_calls: z
    .array(
      z.strictObject({
        id: z.string(),
        extra_content: callSignature.optional(),
        ...ownFunction({ arguments: z.string() }),
      }),
    )
    .optional(),
  ...reasoning.shape,
});

const tool = z.strictObject(
  ownFunction({
    description: z.string().optional(),
    parameters: z
      .unknown()
      .refine((schema) => !refersOutside(schema))
      .optional(),
    strict: z.boolean().nullish(),
  }),
);

/**
 * Text, and functions that the caller runs itself. Providers keep adding ways to search, fetch and store,
 * and each would be a way out for what the agent has read, so whatever is not listed here is refused.
 */
const chat = z.strictObject({
  model: z.string().optional(),
  messages: z.array(message),
  tools: z.array(tool).optional(),
  tool_choice: z.union([z.enum(["auto", "none", "required"]), z.strictObject(ownFunction({}))]).optional(),
  parallel_tool_calls: z.boolean().optional(),
  stream: z.boolean().optional(),
  stream_options: z.strictObject({ include_usage: z.boolean() }).optional(),
  temperature: z.number().optional(),
  top_p: z.number().optional(),
  max_tokens: z.number().optional(),
  max_completion_tokens: z.number().optional(),
});

export type Chat = z.output<typeof chat>;

export async function parseChat(body: BodySource & { data: Buffer }): Promise<Chat> {
  // The bytes are parsed as they came, so a compressed body does not count as JSON.
  if ((await runTask("formatOfSource", { ...body, encoding: undefined })) !== "json")
    throw new Refusal("invalid_input", "Send the model's request as JSON.");
  const { data, error } = chat.safeParse(JSON.parse(new TextDecoder().decode(body.data)));
  if (data) return data;
  const [issue] = error.issues;
  const place = [
    ...(issue?.path ?? []),
    ...(issue?.code === "unrecognized_keys" ? issue.keys.slice(0, 1) : []),
  ];
  throw new Refusal(
    "forbidden",
    `The model route takes text and the caller's own functions, with no provider-side tool and no remote URL. ` +
      `Change or remove ${place.join(".").slice(0, 120) || "the body"}.`,
  );
}

/** Written afresh, with none of the agent's headers. The model is the owner's, as a name can switch on search. */
export const callToModel = (call: GatewayCall, { row, path }: ModelRoute, asked: Chat): GatewayCall => ({
  ...call,
  target: path,
  headers: { "content-type": "application/json" },
  body: Buffer.from(JSON.stringify({ ...asked, model: row.model })),
});
