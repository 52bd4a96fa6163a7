import { pickFreeze } from "../../lib/cli/features/choices.ts";
import { OutturnCommand, optionalArg } from "../../lib/cli/framework/command.ts";
import { howToLift, otherFreezes } from "../../lib/cli/text/freeze.ts";
import { recognizeEffect } from "../../lib/protocol/kinds/index.ts";
import { describeScope } from "../../lib/protocol/model/names.ts";
import { relativeTime } from "../../lib/terminal/layout.ts";
import { inert } from "../../lib/terminal/safe-text.ts";
import { details } from "../../lib/terminal/table.ts";

export default class FreezesShow extends OutturnCommand<typeof FreezesShow> {
  static override summary = "Show a freeze: why, who has voted, and who still can";
  static override examples = ["outturn freezes show 7c41e9a2"];
  static override args = { id: optionalArg("The freeze; left out, pick it from a list") };

  protected async perform() {
    const id = await pickFreeze(this.operator, this.args.id);
    const { lift, ...freeze } = await this.call("GET /v1/freezes/{id}", { params: { id } });
    const { hash } = recognizeEffect(lift);
    const active = freeze.state === "active";
    const reasons = freeze.reasons.map(({ by, at, reason }, index) => [
      `Reason ${index + 1}`,
      `${by}, ${relativeTime(at)}: ${reason ?? "none given"}`,
    ]);
    const text = details({
      Freeze: freeze.id,
      Covers: describeScope(freeze),
      State: active ? "active" : `lifted ${relativeTime(freeze.lifted_at)}`,
      ...Object.fromEntries(reasons),
      Quorum: freeze.required_quorum,
      Voted: freeze.votes.map(({ person, at }) => `${person} (${relativeTime(at)})`),
      "Can vote": active ? freeze.can_vote : undefined,
      "Also frozen by": freeze.still_frozen_by.length > 0 ? otherFreezes(freeze) : undefined,
      Hash: hash,
    });
    return {
      json: { ...freeze, hash },
      text: active ? [...text, "", ...howToLift(freeze).map(inert)] : text,
    };
  }
}
