import { Flags } from "@oclif/core";
import type { EgressRuleView } from "../../protocol/kinds/egress.ts";
import type { Operator } from "../framework/operator.ts";
import { givenOrPicked } from "../framework/pick.ts";

export const AGENT_FILTER_FLAG = {
  agent: Flags.string({
    description: "Whose rule, if several agents have one for the host",
    helpValue: "NAME",
  }),
};

export const pickRule = (
  operator: Operator,
  given: string | undefined,
  query: { agent?: string | undefined },
) =>
  givenOrPicked(
    given,
    "egress rule",
    async () => (await operator.api()).call("GET /v1/egress-rules", { query }),
    (rule) => `${rule.agent}  ${rule.host}:${rule.port}`,
  );

export const credentialsText = ({ credentials, passthrough_auth }: EgressRuleView): string[] =>
  passthrough_auth
    ? ["the agent's own"]
    : credentials.map(({ name, state }) => (state === "active" ? name : `${name} (${state})`));

export const optionsText = ({ internal, http, tunnel, wait }: EgressRuleView): string[] =>
  [tunnel && "tunnel", internal && "internal", http && "http", wait && `wait ${wait}`].filter(
    (option) => typeof option === "string",
  );
