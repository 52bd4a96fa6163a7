import { pickProposal } from "../../lib/cli/features/choices.ts";
import { OutturnCommand, optionalArg } from "../../lib/cli/framework/command.ts";
import { recognizeEffect } from "../../lib/protocol/kinds/index.ts";
import { drawCard } from "../../lib/terminal/card.ts";
import { stdoutSurface } from "../../lib/terminal/terminal.ts";

export default class ProposalsShow extends OutturnCommand<typeof ProposalsShow> {
  static override summary = "Show a proposal's card";
  static override examples = ["outturn proposals show 7c41e9a2"];
  static override args = { id: optionalArg("The proposal; left out, pick it from a list") };

  protected async perform() {
    const id = await pickProposal(this.operator, this.args.id);
    const proposal = await this.call("GET /v1/proposals/{id}", { params: { id } });
    const known = recognizeEffect(proposal);
    return { json: proposal, text: this.flags.json ? [] : drawCard(known, proposal, stdoutSurface()) };
  }
}
