import { OutturnCommand } from "../../lib/cli/framework/command.ts";
import { sealKeyId } from "../../lib/crypto/seal.ts";
import { details } from "../../lib/terminal/table.ts";

export default class SealKeyShow extends OutturnCommand<typeof SealKeyShow> {
  static override summary = "Show the plane's seal key beside the pinned one";
  static override examples = ["outturn seal-key show"];

  protected async perform() {
    const { public_key } = await this.call("GET /v1/credentials/seal-key");
    const [key_id, pinned] = [sealKeyId(public_key), this.operator.sealKey?.trim().toLowerCase() ?? null];
    const text = details({
      "Key id": key_id,
      Offered: public_key,
      Pinned: pinned === public_key ? "the same" : (pinned ?? "none"),
    });
    return { json: { public_key, key_id, pinned }, text };
  }
}
