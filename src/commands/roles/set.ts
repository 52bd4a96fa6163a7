import { listFlag, requiredArg } from "../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import { roleSet } from "../../lib/protocol/kinds/people.ts";

export default class RolesSet extends ChangeCommand<typeof RolesSet> {
  static override summary = "Create or replace a custom role";
  static override examples = [
    "outturn roles set billing --authority billing:read --authority billing:write",
    "outturn roles set no-lifting --deny freezes:lift",
  ];
  static override args = { name: requiredArg("The role") };
  static override flags = {
    authority: listFlag("An authority, or a scope of your application", "AUTHORITY"),
    deny: listFlag("One to deny, whatever other roles give", "AUTHORITY"),
  };

  protected perform() {
    const { authority: authorities, deny } = this.flags;
    return this.change(roleSet, { name: this.args.name, authorities, deny });
  }
}
