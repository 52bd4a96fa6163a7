import { requiredArg } from "../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import { readPolicyFile } from "../../lib/files/policy-file.ts";
import { policyCreate } from "../../lib/protocol/kinds/policies.ts";

export default class PoliciesCreate extends ChangeCommand<typeof PoliciesCreate> {
  static override summary = "Create an auto-approval policy, in trial";
  static override description =
    "In trial it only records. A file with the name of an existing policy replaces that rule, and starts a new trial.";
  static override examples = [
    "outturn policies create small-charges.yaml",
    "outturn policies create small-charges.yaml --dry-run",
  ];
  static override args = { file: requiredArg("The policy as YAML, or - for standard input") };

  protected async perform() {
    return this.change(policyCreate, await readPolicyFile(this.args.file));
  }
}
