import { Flags } from "@oclif/core";
import { Refusal } from "../../lib/base/errors.ts";
import { listFlag, requiredArg } from "../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import { egressAdd } from "../../lib/protocol/kinds/egress.ts";
import { parseRuleTarget, RULE_TARGET_HINT } from "../../lib/protocol/model/host-and-port.ts";

export default class EgressAdd extends ChangeCommand<typeof EgressAdd> {
  static override summary = "Let an agent reach a host through the gateway";
  static override description = "It replaces any rule that the agent has for that host and port.";
  static override examples = [
    "outturn egress add api.github.com --agent coder --credential github",
    "outturn egress add api.example.com --agent billing --credential books-id --credential books-secret",
    "outturn egress add localhost:11434 --agent coder --internal --http",
    `outturn egress add "*.example.com" --agent coder`,
    "outturn egress add localhost:5432 --agent coder --internal --tunnel",
  ];
  static override args = { host: requiredArg("HOST or HOST:PORT; with no credential, HOST may be *.DOMAIN") };
  static override flags = {
    agent: Flags.string({ description: "The agent", required: true, helpValue: "NAME" }),
    credential: listFlag("The credential to attach; for an OAuth client, its id and its secret", "NAME"),
    "oauth-scope": Flags.string({
      description: "The scopes that an OAuth client asks for",
      helpValue: "TEXT",
    }),
    "passthrough-auth": Flags.boolean({ description: "Pass on credentials that the agent has of its own" }),
    wait: Flags.string({
      description: "Hold a gated call this long for its answer, for clients that cannot ask",
      helpValue: "DURATION",
    }),
    internal: Flags.boolean({ description: "Allow a private address, which takes plane:admin" }),
    http: Flags.boolean({ description: "Use plain HTTP to an internal host" }),
    tunnel: Flags.boolean({ description: "Allow an opaque connection, with no credential and no gate" }),
  };

  protected perform() {
    const place = parseRuleTarget(this.args.host);
    if (!place) throw new Refusal("invalid_input", `Give ${RULE_TARGET_HINT}.`);
    const { agent, credential: credentials, internal, http, tunnel, wait } = this.flags;
    return this.change(egressAdd, {
      agent,
      host: place.host,
      ...(place.port && { port: place.port }),
      credentials,
      internal,
      http,
      tunnel,
      wait,
      oauth_scope: this.flags["oauth-scope"],
      passthrough_auth: this.flags["passthrough-auth"],
    });
  }
}
