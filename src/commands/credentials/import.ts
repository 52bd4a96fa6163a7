import { Flags } from "@oclif/core";
import { importCredentials } from "../../lib/cli/features/credentials/import.ts";
import { SEAL_KEY_FLAG } from "../../lib/cli/features/credentials/seal-target.ts";
import { requiredArg } from "../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";

export default class CredentialsImport extends ChangeCommand<typeof CredentialsImport> {
  static override summary = "Seal many secrets from a .env file, all or none";
  static override description =
    "It is safe to run again: a secret is replaced only when its revision changes, which takes a signature or a service token that names it.";
  static override examples = ["outturn credentials import .env --bindings bindings.yaml"];
  static override args = { envfile: requiredArg("The file of secrets; - for standard input") };
  static override flags = {
    bindings: Flags.string({
      description: "YAML with lines of VARIABLE: {name, hosts, header, prefix, revision}",
      required: true,
      helpValue: "FILE",
    }),
    ...SEAL_KEY_FLAG,
  };

  protected perform() {
    return importCredentials(this.operator, this.args.envfile, this.flags);
  }
}
