import { plural } from "../../lib/base/text.ts";
import { DATA_FLAG } from "../../lib/cli/features/host/plane-flags.ts";
import { OutturnCommand } from "../../lib/cli/framework/command.ts";
import { done, EXIT } from "../../lib/cli/framework/outcome.ts";
import { retireSealKeys } from "../../lib/host/seal-key-file.ts";

export default class SealKeyRetire extends OutturnCommand<typeof SealKeyRetire> {
  static override summary = "Move credentials to the current seal key, and erase the old keys";
  static override description = "Run it on each gateway's host. Calls go on while it works.";
  static override examples = ["outturn seal-key retire --data /var/lib/outturn"];
  static override flags = { ...DATA_FLAG };

  protected async perform() {
    const result = await retireSealKeys(this.operator.dataFolder(this.flags.data));
    const { resealed, key_id, retired, unopened } = result;
    return {
      json: result,
      exit: unopened.length > 0 ? EXIT.failed : EXIT.done,
      text: done(
        `Moved ${plural(resealed, "credential")} to key ${key_id}, and erased ${plural(retired.length, "old key")}.`,
        ...(unopened.length > 0 ? [`These did not open, and must be rotated: ${unopened.join(", ")}`] : []),
      ),
    };
  }
}
