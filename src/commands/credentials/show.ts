import { OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";
import { relativeTime } from "../../lib/terminal/layout.ts";
import { details } from "../../lib/terminal/table.ts";

export default class CredentialsShow extends OutturnCommand<typeof CredentialsShow> {
  static override summary = "Show a credential's binding";
  static override examples = ["outturn credentials show github"];
  static override args = { name: requiredArg("The credential") };

  protected async perform() {
    const credential = await this.call("GET /v1/credentials/{name}", { params: this.args });
    const text = details({
      Name: credential.name,
      Id: credential.id,
      State: credential.state,
      Kind: credential.kind,
      Hosts: credential.hosts,
      Header: credential.header ?? undefined,
      "Token URL": credential.token_url ?? undefined,
      Fingerprint: credential.fingerprint,
      Revision: credential.revision ?? undefined,
      "Seal key": credential.key_id,
      Sealed: `${relativeTime(credential.created_at)} by ${credential.created_by}`,
      Rotated: credential.rotated_at
        ? `${relativeTime(credential.rotated_at)} by ${credential.rotated_by}`
        : undefined,
      "Last used": credential.last_used_at ? relativeTime(credential.last_used_at) : "never",
    });
    return { json: credential, text };
  }
}
