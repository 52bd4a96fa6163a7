import { OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";

export default class ProfilesUse extends OutturnCommand<typeof ProfilesUse> {
  static override summary = "Choose the plane that commands use";
  static override examples = ["outturn profiles use staging"];
  static override args = { name: requiredArg("The profile") };

  protected async perform() {
    const profile = this.operator.home.profile(this.args.name);
    const { url } = profile.read();
    this.operator.home.use(profile);
    return { json: { name: profile.name, url }, text: done(`Commands now use ${profile.name}, at ${url}.`) };
  }
}
