import { Flags } from "@oclif/core";
import { requiredArg } from "../../lib/cli/framework/command.ts";
import { ChangeCommand } from "../../lib/cli/signing/change-command.ts";
import { modelSet } from "../../lib/protocol/kinds/model.ts";

export default class ModelSet extends ChangeCommand<typeof ModelSet> {
  static override summary = "Choose the model that `outturn ask` uses in this workspace";
  static override description =
    "Any OpenAI-compatible server will do. It takes plane:admin. Seal its key first, with `outturn credentials seal`.";
  static override examples = [
    "outturn model set http://localhost:11434/v1 --model qwen3 --internal",
    "outturn model set https://api.example.com/v1 --model large --credential model-key",
  ];
  static override args = { url: requiredArg("The server's base URL, which usually ends in /v1") };
  static override flags = {
    model: Flags.string({
      description: "The model, as the server names it",
      required: true,
      helpValue: "NAME",
    }),
    credential: Flags.string({ description: "The sealed key to attach", helpValue: "NAME" }),
    internal: Flags.boolean({ description: "Allow a private or loopback address, and plain HTTP to it" }),
  };

  protected perform() {
    const { model, credential, internal } = this.flags;
    return this.change(modelSet, { url: this.args.url, model, credential, internal });
  }
}
