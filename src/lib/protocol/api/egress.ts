import * as z from "zod";
import { egressRuleView } from "../kinds/egress.ts";
import { name, pageOf, pageQuery, ruleHost } from "../model/fields.ts";
import type { Endpoints } from "./contract.ts";

/** On the gateway's port, an agent calls `/to/HOST[:PORT]/PATH`. */
export const CALL_PREFIX = "/to/";

/** There it also opens a tunnel, with `GET /tunnel/HOST:PORT` and an upgrade to this protocol. */
export const TUNNEL_PREFIX = "/tunnel/";
export const TUNNEL_PROTOCOL = "outturn-tunnel";

/** Where a rule is named by `HOST[:PORT]` and several agents have one. */
const agentFilter = z.object({ agent: name.optional() });

export const egressApi = {
  "GET /v1/egress-rules": {
    summary: "List egress rules",
    query: pageQuery.extend({ agent: name.optional(), host: ruleHost.optional() }),
    reply: pageOf(egressRuleView),
  },
  "GET /v1/egress-rules/{rule}": {
    summary: "Read an egress rule, by its id or its HOST[:PORT]",
    query: agentFilter,
    reply: egressRuleView,
  },
  "POST /v1/egress-rules/{rule}/remove": {
    summary: "Remove an egress rule, by its id or its HOST[:PORT]",
    body: agentFilter,
    reply: egressRuleView,
  },
} satisfies Endpoints;

/** On the gateway's port, for an agent. */
export const agentEgressApi = {
  "GET /turn/routes": {
    summary: "List the hosts and ports that this agent has rules for",
    reply: z.object({ items: z.array(egressRuleView.pick({ host: true, port: true, tunnel: true })) }),
  },
} satisfies Endpoints;
