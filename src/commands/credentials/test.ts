import { Flags } from "@oclif/core";
import { MINUTE } from "../../lib/base/time.ts";
import { gatewayOf } from "../../lib/cli/features/credentials/seal-key.ts";
import { OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";
import { EXIT } from "../../lib/cli/framework/outcome.ts";
import { inert } from "../../lib/terminal/safe-text.ts";
import { note } from "../../lib/terminal/terminal.ts";

export default class CredentialsTest extends OutturnCommand<typeof CredentialsTest> {
  static override summary = "Check that a credential opens, and that its hosts take it";
  static override description =
    "The gateway sends one GET to each host where a signed rule uses the credential, and reports only the status.";
  static override examples = ["outturn credentials test github --path /user"];
  static override args = { name: requiredArg("The credential") };
  static override flags = {
    path: Flags.string({ description: "A path that needs the credential", default: "/", helpValue: "PATH" }),
  };

  protected async perform() {
    const result = await (await gatewayOf(this.operator)).call("POST /credentials/{name}/test", {
      params: this.args,
      body: { path: this.flags.path },
      timeoutMs: 2 * MINUTE,
    });
    if (result.ok && result.checks.length === 1) note("No egress rule uses it yet, so it was sent nowhere.");
    return {
      json: result,
      text: result.checks.map(({ what, ok, status, detail }) =>
        inert(`${ok ? "✓" : "✗"} ${what}: ${status === null ? "" : `${status}. `}${detail}`),
      ),
      exit: result.ok ? EXIT.done : EXIT.failed,
    };
  }
}
