import { requestOfflineLogin } from "../../../client/offline-login.ts";
import { checkOutput } from "../../../files/output.ts";
import { hashGroups } from "../../../terminal/layout.ts";
import type { Operator } from "../../framework/operator.ts";
import type { Outcome } from "../../framework/outcome.ts";
import { connectToPlane, type LoginRequest } from "../log-in.ts";
import { outputParcels, type TransferFlags } from "./transfer.ts";

export async function startOfflineLogin(
  operator: Operator,
  request: LoginRequest & TransferFlags,
): Promise<Outcome> {
  // First, since a new request cancels the one that an existing file may hold.
  checkOutput(request.out);
  const { greeting, name } = await connectToPlane(operator, request);
  const { bundle, ...asked } = await requestOfflineLogin(operator.profile, greeting, name, request.keychain);
  return outputParcels("bundle", [bundle], request, {
    json: { ...asked, person: name },
    said: [
      "Take this to your offline machine and run `outturn offline sign`. Sign only if its card ends with this hash:",
      `  ${hashGroups(asked.hash).join(" ")}`,
      "Then hand the decision in on this machine, with `outturn offline submit`.",
    ],
  });
}
