import { Flags } from "@oclif/core";
import { Refusal } from "../../lib/base/errors.ts";
import { LIMITS } from "../../lib/base/limits.ts";
import { parseJson } from "../../lib/base/text.ts";
import { OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";
import { receiptText } from "../../lib/cli/text/receipt.ts";
import { readUserText } from "../../lib/files/user-files.ts";
import { verifyReceipt } from "../../lib/protocol/formats/receipt.ts";

export default class ReceiptsVerify extends OutturnCommand<typeof ReceiptsVerify> {
  static override summary = "Check a receipt's two signatures, with no network";
  static override description =
    "It proves that the agent said this while it acted for the person, not that it is true.";
  static override examples = [
    "outturn receipts verify receipt.jwt",
    "outturn receipts verify receipt.json --plane SHA256:FINGERPRINT",
  ];
  static override args = { file: requiredArg("The receipt, bare or in JSON; - for standard input") };
  static override flags = {
    plane: Flags.string({
      description: "The plane it must be from; by default the pinned one",
      helpValue: "FINGERPRINT",
    }),
  };

  protected async perform() {
    const plane = this.flags.plane?.trim() ?? this.operator.pins?.plane_fingerprint;
    if (!plane)
      throw new Refusal("pin_mismatch", "No plane is pinned here. Give its fingerprint with --plane.");
    const { file } = this.args;
    const text = (await readUserText(file, LIMITS.apiBodyBytes)).trim();
    const receipt = text.startsWith("{") ? (parseJson(text, file) as { receipt?: unknown }).receipt : text;
    const verified = await verifyReceipt(String(receipt), plane);
    return {
      json: { ok: true, ...verified },
      text: [...done("Both signatures verify."), ...receiptText(verified)],
    };
  }
}
