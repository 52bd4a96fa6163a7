import { Flags } from "@oclif/core";
import { listFlag, requiredArg } from "../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import { TOKEN_TTL, tokenCreate } from "../../lib/protocol/kinds/tokens.ts";
import type { ServiceAuthority } from "../../lib/protocol/model/authorities.ts";

export default class TokensCreate extends ChangeCommand<typeof TokensCreate> {
  static override summary = "Create a service token for a script";
  static override description =
    "It never holds more than you hold, and can never confirm, approve or vote. It is shown once.";
  static override examples = [
    "outturn tokens create ci --authority credentials:seal --ttl 30d",
    "outturn tokens create pager --authority freezes:create",
  ];
  static override args = { name: requiredArg("The token's name") };
  static override flags = {
    authority: listFlag("An authority to give it", "AUTHORITY"),
    audience: listFlag("A resource server that it may introspect for", "URL"),
    credential: listFlag("A credential that it may rotate", "NAME"),
    ttl: Flags.string({ description: "How long it lasts", helpValue: "DURATION", default: TOKEN_TTL }),
  };

  protected perform() {
    const { authority, audience: audiences, credential: credentials, ttl } = this.flags;
    return this.change(tokenCreate, {
      name: this.args.name,
      authorities: authority as ServiceAuthority[],
      audiences,
      credentials,
      ttl,
    });
  }
}
