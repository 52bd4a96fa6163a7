import { presentConfig } from "../model/config.ts";
import type { Endpoints } from "./contract.ts";

export const configApi = {
  "GET /v1/config": {
    summary:
      "Read the workspace's agents, skills, egress rules and policies, as the change config.apply takes them",
    reply: presentConfig,
  },
} satisfies Endpoints;
