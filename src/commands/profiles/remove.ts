import { Flags } from "@oclif/core";
import { Refusal } from "../../lib/base/errors.ts";
import { OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";
import { forgetTokens } from "../../lib/client/saved-tokens.ts";

export default class ProfilesRemove extends OutturnCommand<typeof ProfilesRemove> {
  static override summary = "Forget a plane: its pins and saved agent keys";
  static override description = "The plane's own data is left as it is.";
  static override examples = ["outturn profiles remove staging"];
  static override args = { name: requiredArg("The profile") };
  static override flags = {
    force: Flags.boolean({ description: "Forget it without logging out" }),
  };

  protected async perform() {
    const profile = this.operator.home.profile(this.args.name);
    if (profile.read().token_store && !this.flags.force) {
      throw new Refusal(
        "invalid_input",
        `You are logged in there. Run \`outturn logout --profile ${profile.name}\` first, or pass --force if the plane is gone.`,
      );
    }
    await forgetTokens(profile);
    profile.remove();
    return { json: { name: profile.name }, text: done(`Forgot profile ${profile.name}.`) };
  }
}
