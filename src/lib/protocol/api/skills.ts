import * as z from "zod";
import { skillFiles } from "../kinds/skills.ts";
import { name, pageOf, pageQuery, time } from "../model/fields.ts";
import type { Endpoints } from "./contract.ts";

export const skillSummary = z.object({
  name,
  version: z.number(),
  description: z.string(),
  hosts: z.array(z.string()),
  tools: z.array(z.string()),
  writes: z.enum(["on", "off"]),
  /** How many writes may be confirmed in chat in a turn. Zero where that is off. */
  chat_per_turn: z.number(),
  published_at: time,
});

export const skillView = skillSummary.extend({ latest_version: z.number(), files: skillFiles });

export const skillQuery = z.object({ version: z.coerce.number<number>().int().min(1).optional() });

export const skillsApi = {
  "GET /v1/skills": { summary: "List skills", query: pageQuery, reply: pageOf(skillSummary) },
  "GET /v1/skills/{name}": { summary: "Read a version of a skill", query: skillQuery, reply: skillView },
} satisfies Endpoints;
