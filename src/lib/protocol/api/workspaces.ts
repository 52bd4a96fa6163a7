import * as z from "zod";
import { workspaceView } from "../kinds/workspaces.ts";
import { currentConfig } from "../model/config.ts";
import { pageOf, pageQuery } from "../model/fields.ts";
import type { Endpoints } from "./contract.ts";

const settingView = z.object({
  key: z.string(),
  value: z.string(),
  default: z.string(),
  level: z.enum(["plane", "workspace"]),
  summary: z.string(),
});

export const workspacesApi = {
  "GET /v1/workspaces": {
    summary: "List the caller's workspaces",
    query: pageQuery,
    reply: pageOf(workspaceView),
  },
  "GET /v1/workspace": { summary: "Read the workspace that this request is for", reply: workspaceView },
  "GET /v1/settings": { summary: "List settings", query: pageQuery, reply: pageOf(settingView) },
  "GET /v1/settings/{key}": { summary: "Read a setting", reply: settingView },
} satisfies Endpoints;

export const configApi = {
  "GET /v1/config": {
    summary:
      "Read the workspace's agents, skills, egress rules and policies, as the change config.apply takes them",
    reply: currentConfig,
  },
} satisfies Endpoints;
