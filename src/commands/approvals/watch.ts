import { Flags } from "@oclif/core";
import { Refusal } from "../../lib/base/errors.ts";
import { DURATION_HINT, HOUR, parseDuration } from "../../lib/base/time.ts";
import { OutturnCommand } from "../../lib/cli/framework/command.ts";
import { canPrompt } from "../../lib/terminal/terminal.ts";
import { printRequests } from "../../lib/watcher/print.ts";
import { watch } from "../../lib/watcher/watcher.ts";

export default class ApprovalsWatch extends OutturnCommand<typeof ApprovalsWatch> {
  static override summary = "Answer agents' requests as they arrive, one card at a time";
  static override description =
    "y approves, n denies with a reason, e extends the approval to its unit, s skips, F freezes the agent and q quits. " +
    "With --json or no terminal, it prints each request and answers none.";
  static override examples = ["outturn approvals watch", "outturn approvals watch --lock-after 2m"];
  static override flags = {
    "lock-after": Flags.string({
      description: "Lock your key again after this long with no answer from you",
      default: "10m",
      helpValue: "DURATION",
    }),
  };

  protected override showsProgress = () => false;

  protected perform() {
    const lockAfter = parseDuration(this.flags["lock-after"]);
    if (lockAfter === undefined || lockAfter > 8 * HOUR)
      throw new Refusal("invalid_input", `--lock-after must be ${DURATION_HINT}, of 8h at most.`);
    return this.flags.json || !canPrompt()
      ? printRequests(this.operator, this.flags.json)
      : watch(this.operator, lockAfter);
  }
}
