import { Flags } from "@oclif/core";
import { readPublicKey } from "../../lib/cli/features/keys/key-argument.ts";
import { listFlag, requiredArg } from "../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import { personAdd } from "../../lib/protocol/kinds/people.ts";

export default class PeopleAdd extends ChangeCommand<typeof PeopleAdd> {
  static override summary = "Add a person by their public key";
  static override description = "A change that adds a lifter needs the signatures of the quorum.";
  static override examples = [
    `outturn people add oncall --key "ssh-ed25519 AAAA..." --role responder --role lifter`,
  ];
  static override args = { name: requiredArg("Their name") };
  static override flags = {
    key: Flags.string({
      description: "Their public key from `outturn keys create`, or a file that holds it",
      helpValue: "LINE",
      required: true,
    }),
    role: listFlag("A role to give them", "ROLE"),
  };

  protected async perform() {
    const key = await readPublicKey(this.flags.key);
    return this.change(personAdd, { name: this.args.name, key, roles: this.flags.role });
  }
}
