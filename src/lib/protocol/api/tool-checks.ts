import * as z from "zod";
import { LIMITS } from "../../base/limits.ts";
import { hash, name } from "../model/fields.ts";
import { approvalReference } from "./approvals.ts";
import type { Endpoints } from "./contract.ts";

const plainText = z
  .string()
  .min(1)
  .max(LIMITS.toolNameLength)
  .refine((text) => text.isWellFormed() && !text.includes("\0"));

const callerFields = {
  agent: name.optional().describe("Refused unless the key or token is this agent's"),
  session: plainText.optional().describe("With an agent key: calls that give one name share one session"),
};

const foundText = z
  .string()
  .max(4096)
  .refine((text) => text.isWellFormed() && !text.includes("\0"));

/** What the hook found on the agent's machine, which the plane cannot see. */
const hookFindings = z.object({
  /** Where the tool runs. */
  folder: foundText,
  /** For an edit that changes only ordinary files of the project: the project's folder. */
  project: foundText.exactOptional(),
  /** Why the call must ask even if it would be a read. */
  caution: foundText.min(1).exactOptional(),
});

export type HookFindings = z.output<typeof hookFindings>;

export const toolCheck = z.object({
  ...callerFields,
  tool: plainText,
  arguments: z.record(z.string(), z.unknown()).nullish(),
  /**
   * The hook and the proxy see calls that no skill governs too. `hook-denied` reports a call that names the
   * protected path `arguments.path`. It is recorded and refused, unless the session is sandboxed.
   */
  via: z.enum(["hook", "proxy", "hook-denied"]).optional(),
  findings: hookFindings.optional(),
  pin: z.object({ skill: name, hash }).optional(),
  /** The proxy is taking up an allowed call again, after its server asked for input. */
  continues: z.boolean().optional(),
});

export type ToolCheck = z.input<typeof toolCheck>;

/** On the gateway's port, for an agent's enforcement point. */
export const toolChecksApi = {
  "POST /turn/check": {
    summary:
      "Decide a tool call, `{tool, arguments}`. Allowing a write uses up its approval. Takes `Prefer: wait`.",
    body: z.string(),
    bodyAsText: true,
    bodyLimit: LIMITS.gatedBodyBytes + 4096,
    reply: z.object({
      allowed: z.literal(true),
      kind: z.enum(["read", "write", "local", "ungoverned", "continued"]),
      approval: approvalReference.optional(),
      session: z.string().optional(),
      sandboxed: z.literal(true).optional().describe("The call is from a sandboxed session"),
      redact: z
        .literal("attached")
        .optional()
        .describe("The tool's skill asks that only attached secrets be hidden"),
    }),
  },
  "POST /turn/tools": {
    summary: "Say which of an MCP server's tools a skill pins as they are now",
    body: z.object({ ...callerFields, skill: name, tools: z.array(z.object({ tool: plainText, hash })) }),
    reply: z.object({ pinned: z.array(z.boolean()), session: z.string().optional() }),
  },
} satisfies Endpoints;
