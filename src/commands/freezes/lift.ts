import { pickFreeze } from "../../lib/cli/features/choices.ts";
import { OutturnCommand, optionalArg } from "../../lib/cli/framework/command.ts";
import { done, EXIT } from "../../lib/cli/framework/outcome.ts";
import { REVIEW_FLAGS, reviewAndSign } from "../../lib/cli/signing/sign-subject.ts";
import { howToLift, otherFreezes } from "../../lib/cli/text/freeze.ts";
import { describeScope } from "../../lib/protocol/model/names.ts";

export default class FreezesLift extends OutturnCommand<typeof FreezesLift> {
  static override summary = "Vote to lift a freeze";
  static override description = "The vote that makes the quorum lifts it. Until then the exit status is 6.";
  static override examples = [
    "outturn freezes lift 7c41e9a2",
    `outturn freezes lift 7c41e9a2 --hash "$HASH" --passphrase-file pass.txt`,
  ];
  static override args = { id: optionalArg("The freeze; left out, pick it from a list") };
  static override flags = {
    ...REVIEW_FLAGS,
  };

  protected async perform() {
    const id = await pickFreeze(this.operator, this.args.id);
    const { lift, ...before } = await this.call("GET /v1/freezes/{id}", {
      params: { id },
      query: { to_sign: true },
    });
    const body = await reviewAndSign(this.operator, lift, this.flags);
    const freeze = await this.call("POST /v1/freezes/{id}/approve-lift", { params: { id: before.id }, body });
    if (freeze.state === "active")
      return { json: freeze, text: done("Your vote is in.", ...howToLift(freeze)), exit: EXIT.waiting };
    const others = otherFreezes(freeze).map((other) => `Still frozen by ${other}.`);
    return { json: freeze, text: done(`Lifted the freeze on ${describeScope(freeze)}.`, ...others) };
  }
}
