import { askOfflineLogin } from "../../../client/offline-login.ts";
import { checkOutput } from "../../../files/output.ts";
import { hashGroups } from "../../../terminal/layout.ts";
import type { Operator } from "../../framework/operator.ts";
import type { Outcome } from "../../framework/outcome.ts";
import { type LoginRequest, meetPlane } from "../log-in.ts";
import { type CarryFlags, handOver } from "./carry.ts";

export async function startOfflineLogin(
  operator: Operator,
  request: LoginRequest & CarryFlags,
): Promise<Outcome> {
  // First, since a new request cancels the one that an existing file may hold.
  checkOutput(request.out);
  const { greeting, name } = await meetPlane(operator, request);
  const { bundle, ...asked } = await askOfflineLogin(operator.profile, greeting, name, request.keychain);
  return handOver("bundle", [bundle], request, {
    json: { ...asked, person: name },
    said: [
      "Take this to your offline machine and run `outturn offline sign`. Sign only if its card ends with this hash:",
      `  ${hashGroups(asked.hash).join(" ")}`,
      "Then hand the decision in on this machine, with `outturn offline submit`.",
    ],
  });
}
