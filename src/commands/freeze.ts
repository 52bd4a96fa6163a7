import { Flags } from "@oclif/core";
import { plural } from "../lib/base/text.ts";
import { withFreezeAlternatives } from "../lib/cli/features/freeze-alternatives.ts";
import { OutturnCommand } from "../lib/cli/framework/command.ts";
import { Operator } from "../lib/cli/framework/operator.ts";
import { done } from "../lib/cli/framework/outcome.ts";
import { howToLift } from "../lib/cli/text/freeze.ts";
import type { Sent } from "../lib/protocol/api/contract.ts";
import type { Api } from "../lib/protocol/api/index.ts";
import { describeScope, shortId } from "../lib/protocol/model/names.ts";

export default class Freeze extends OutturnCommand<typeof Freeze> {
  static override summary = "Stop agents now: this workspace, one agent or everything";
  static override description =
    "It never prompts, and works with a lapsed login or a locked keychain. Lifting takes a quorum.";
  static override examples = [
    `outturn freeze --reason "odd refunds"`,
    "outturn freeze --agent billing",
    "outturn freeze --all",
    "outturn freeze --all --check",
    "outturn freeze --all --data /var/lib/outturn",
  ];
  static override flags = {
    all: Flags.boolean({ description: "Freeze every workspace", exclusive: ["agent"] }),
    agent: Flags.string({ description: "Freeze only this agent", helpValue: "NAME" }),
    reason: Flags.string({ description: "Why, for those who will lift it", helpValue: "TEXT" }),
    "dedupe-key": Flags.string({
      description: "For alerts: a repeat with the same key changes nothing",
      helpValue: "KEY",
    }),
    check: Flags.boolean({ description: "A drill: say whether it would work, and freeze nothing" }),
    data: Flags.string({
      description: "For a plane that is stopped or hung: write the freeze to the storage of this data folder",
      helpValue: "DIR",
      exclusive: ["check"],
    }),
  };

  protected async perform() {
    const { all, agent, reason, check } = this.flags;
    const scope = all ? "global" : agent === undefined ? "workspace" : "agent";
    const body = { scope, scope_id: agent, reason, dedupe_key: this.flags["dedupe-key"] } as const;
    // A stale OUTTURN_WORKSPACE must not stand in the way of freezing everything.
    const operator = all ? new Operator({ profile: this.flags.profile }) : this.operator;
    if (check) {
      const drill = await (await operator.freezeApi()).call("POST /v1/freezes/check", { body });
      const lifting = `Lifting it would take ${plural(drill.required_quorum, "vote")}, from ${drill.eligible.join(", ")}.`;
      return {
        json: drill,
        text: done(`You could freeze ${describeScope(drill)}. Nothing was frozen.`, lifting),
      };
    }
    const freeze = await this.#send(operator, body);
    return {
      json: freeze,
      text: done(`Frozen: ${describeScope(freeze)} (freeze ${shortId(freeze.id)}).`, ...howToLift(freeze)),
    };
  }

  protected override defersProgressThread = true;

  /** A pager's template with a blank in it must still freeze. */
  protected override takesEmpty = () => true;

  protected override fail(error: unknown, asJson: boolean): number {
    return super.fail(withFreezeAlternatives(error, this.flags), asJson);
  }

  async #send(operator: Operator, body: Sent<Api["POST /v1/freezes"], "body">) {
    const { flags } = this;
    if (flags.data === undefined) return (await operator.freezeApi()).call("POST /v1/freezes", { body });
    const { freezeInFolder } = await import("../lib/cli/features/host/freeze-in-folder.ts");
    return freezeInFolder(operator.dataFolder(flags.data), body, operator.workspace);
  }
}
