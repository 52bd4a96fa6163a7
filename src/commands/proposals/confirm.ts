import { pickProposal } from "../../lib/cli/features/choices.ts";
import { confirmProposal } from "../../lib/cli/features/confirm-proposal.ts";
import { OutturnCommand, optionalArg } from "../../lib/cli/framework/command.ts";
import { REVIEW_FLAGS } from "../../lib/cli/signing/sign-subject.ts";

export default class ProposalsConfirm extends OutturnCommand<typeof ProposalsConfirm> {
  static override summary = "Read a proposal's card, and sign it";
  static override description =
    "The last signature that it needs applies it. Until then the exit status is 6.";
  static override examples = [
    "outturn proposals confirm 7c41e9a2",
    `outturn proposals confirm 7c41e9a2 --hash "$HASH" --passphrase-file pass.txt`,
  ];
  static override args = { id: optionalArg("The proposal; left out, pick it from a list") };
  static override flags = {
    ...REVIEW_FLAGS,
  };

  protected async perform() {
    return confirmProposal(this.operator, await pickProposal(this.operator, this.args.id), this.flags);
  }
}
