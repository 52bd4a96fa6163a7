import { EXTEND_FLAGS, extensionOf, pickRequest } from "../../lib/cli/features/approvals.ts";
import { OutturnCommand, optionalArg } from "../../lib/cli/framework/command.ts";
import { recognizeEffect } from "../../lib/protocol/kinds/index.ts";
import { drawCard } from "../../lib/terminal/card.ts";
import { stdoutSurface } from "../../lib/terminal/terminal.ts";

export default class ApprovalsShow extends OutturnCommand<typeof ApprovalsShow> {
  static override summary = "Show the card of an agent's request";
  static override examples = ["outturn approvals show 7c41e9a2", "outturn approvals show 7c41e9a2 --extend"];
  static override args = { id: optionalArg("The request; left out, pick it from a list") };
  static override flags = { ...EXTEND_FLAGS };

  protected async perform() {
    const params = { id: await pickRequest(this.operator, this.args.id) };
    const request = await this.call("GET /v1/approvals/{id}", {
      params,
      query: { extend: await extensionOf(this.operator, params.id, this.flags) },
    });
    const known = recognizeEffect(request);
    if (this.flags.json) return { json: request };
    const { answered_by, reason } = request;
    const context = { signed_by: [], ...(answered_by && { answered_by }), ...(reason && { reason }) };
    return { text: drawCard(known, { ...request, context }, stdoutSurface()) };
  }
}
