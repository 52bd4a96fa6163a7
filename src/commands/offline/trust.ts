import { Flags } from "@oclif/core";
import { trustPlane } from "../../lib/cli/features/offline/trust.ts";
import { OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";

export default class OfflineTrust extends OutturnCommand<typeof OfflineTrust> {
  static override summary = "Pin a plane on a machine with no network";
  static override description =
    "The pin checks every bundle, and gives `credentials seal --offline` its key and workspaces.";
  static override examples = ["outturn offline trust trust.txt --plane SHA256:FINGERPRINT --name oncall"];
  static override args = { file: requiredArg("A bundle from that plane, or - to scan it") };
  static override flags = {
    plane: Flags.string({
      description: "The plane's fingerprint, from its owner",
      helpValue: "FINGERPRINT",
      required: true,
    }),
    name: Flags.string({ description: "The name that you sign under", helpValue: "NAME", required: true }),
    "seal-key": Flags.string({
      description: "Move the pin to this new seal key, from the plane's owner",
      helpValue: "HEX",
    }),
  };

  protected async perform() {
    const { url, person, plane_fingerprint, seal_key, workspaces } = await trustPlane(
      this.operator,
      this.args.file,
      this.flags,
    );
    return {
      json: { url, person, plane_fingerprint, seal_key, workspaces, profile: this.operator.profile.name },
      text: done(`Pinned the plane at ${url}. This machine signs as ${person}.`),
    };
  }
}
