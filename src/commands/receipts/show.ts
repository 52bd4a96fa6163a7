import { OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";
import { receiptText } from "../../lib/cli/text/receipt.ts";

export default class ReceiptsShow extends OutturnCommand<typeof ReceiptsShow> {
  static override summary = "Show a receipt";
  static override description =
    "What --json prints can be kept, and checked later with `outturn receipts verify`.";
  static override examples = [
    "outturn receipts show 7c41e9a2",
    "outturn receipts show 7c41e9a2 --json > receipt.json",
  ];
  static override args = { id: requiredArg("The receipt") };

  protected async perform() {
    const receipt = await this.call("GET /v1/receipts/{id}", { params: this.args });
    return { json: receipt, text: receiptText(receipt) };
  }
}
