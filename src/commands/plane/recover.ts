import { Flags } from "@oclif/core";
import { DATA_FLAG } from "../../lib/cli/features/host/plane-flags.ts";
import { recoverPlane } from "../../lib/cli/features/host/recover.ts";
import { OutturnCommand } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";

export default class PlaneRecover extends OutturnCommand<typeof PlaneRecover> {
  static override summary = "Enrol a lifter with the recovery code, when keys are lost";
  static override description =
    "Run it on the plane's host. They can vote on active freezes; no freeze is lifted and no quorum falls. " +
    "The code is spent, and a new one is shown once.";
  static override examples = ["outturn plane recover --name ops --key new-key.pub --owner"];
  static override secretAdvice =
    "That is not how this command is used. The code is never an argument: type it at the hidden prompt, pipe it in, or use --code-file";
  static override flags = {
    ...DATA_FLAG,
    name: Flags.string({ description: "A person, known or new", helpValue: "NAME", required: true }),
    key: Flags.string({
      description: "Their public key, or a file that holds it",
      helpValue: "LINE",
      required: true,
    }),
    owner: Flags.boolean({ description: "Make them an owner too" }),
    "code-file": Flags.string({ description: "Read the recovery code from this file", helpValue: "FILE" }),
  };

  protected async perform() {
    const result = await recoverPlane(this.operator.dataFolder(this.flags.data), this.flags);
    const text = done(
      `${result.name} is enrolled as ${result.roles.join(" and ")}, and can run:`,
      `  ${result.login_command}`,
      "Lost keys still count until `outturn people keys revoke` removes them.",
      "",
      "The old recovery code is spent. The new one is shown only now:",
      `  ${result.recovery_code}`,
    );
    return { json: result, text };
  }
}
