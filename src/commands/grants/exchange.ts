import { Flags } from "@oclif/core";
import { LIMITS } from "../../lib/base/limits.ts";
import { listFlag, OutturnCommand } from "../../lib/cli/framework/command.ts";
import { createDelegate } from "../../lib/enforce/delegate.ts";
import { readUserText } from "../../lib/files/user-files.ts";
import { inert } from "../../lib/terminal/safe-text.ts";

export default class GrantsExchange extends OutturnCommand<typeof GrantsExchange> {
  static override summary = "As an agent's orchestrator, exchange a subject token for a delegated token";
  static override description =
    "It needs no login: only the plane's address and the agent's private client key.";
  static override secretAdvice = "Give the subject token on standard input or in --subject-token-file";
  static override examples = [
    `outturn grants exchange --client-id "$CLIENT_ID" --private-key agent.pem --subject-token-file subject-token.txt`,
  ];
  static override flags = {
    "client-id": Flags.string({ description: "The agent's id", helpValue: "ID", required: true }),
    "private-key": Flags.string({ description: "Its private client key", helpValue: "FILE", required: true }),
    "subject-token-file": Flags.string({
      description: "Where the subject token is; - for standard input",
      helpValue: "FILE",
      required: true,
    }),
    audience: Flags.string({
      description: "The resource server, if the grant has several",
      helpValue: "URL",
    }),
    scope: listFlag("A scope to ask for; with none, all that can be used", "SCOPE"),
  };

  protected async perform() {
    const { flags } = this;
    const read = (flag: "private-key" | "subject-token-file") =>
      readUserText(flags[flag], LIMITS.secretBytes, `--${flag}`);
    const { url, caFile } = this.operator.connection;
    const delegate = createDelegate({
      url,
      caFile,
      clientId: flags["client-id"],
      privateKey: await read("private-key"),
    });
    const { token, scopes, expiresIn } = await delegate.exchange({
      subjectToken: await read("subject-token-file"),
      resource: flags.audience,
      scopes: flags.scope.length > 0 ? flags.scope : undefined,
    });
    return { json: { access_token: token, scopes, expires_in: expiresIn }, text: [inert(token)] };
  }
}
