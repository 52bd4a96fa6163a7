import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { ApprovalView } from "../protocol/api/approvals.ts";
import type { LeasedTurn } from "../protocol/api/sessions.ts";
import { shortId } from "../protocol/model/names.ts";
import { type Stage, UNATTENDED } from "./stage.ts";

/** The tour's own process acts as the company's accounting service. */
export const HOST = "localhost";

async function chargeWithAYes(sandbox: Stage, books: string): Promise<void> {
  sandbox.step(
    "An agent asks to write",
    "It may reach the books, with the sealed secret added. A charge is a write, so it must ask.",
  );
  await sandbox.run("ops", ["agents", "add", "billing", ...UNATTENDED]);
  const rule = [books, "--agent", "billing", "--credential", "books", "--internal", "--http"];
  await sandbox.run("ops", ["egress", "add", ...rule, ...UNATTENDED]);
  await sandbox.run("ops", ["skills", "writes", "billing", "on", ...UNATTENDED]);
  const turn = await sandbox.runFor<LeasedTurn>("ops", ["sessions", "start", "--agent", "billing"]);
  const charge = { method: "POST", to: `${books}/charges`, body: { customer: "cus_42", amount: 1900 } };
  const { approval } = await sandbox.agentCall<{ approval: string }>(turn, charge, 428);

  sandbox.step(
    "A person approves that one call",
    "The agent repeats it, and it goes through once. The books echo the secret, and the agent gets a blank.",
  );
  const { hash } = await sandbox.value<ApprovalView>("ops", ["approvals", "show", approval]);
  await sandbox.run("ops", ["approvals", "approve", shortId(approval), ...sandbox.signing(hash)]);
  await sandbox.agentCall(turn, charge, 200);
  await sandbox.agentCall(turn, charge, 428);
}

export async function gatedWrite(sandbox: Stage): Promise<void> {
  const server = createServer(({ headers }, response) =>
    response
      .setHeader("content-type", "application/json")
      .end(JSON.stringify({ charged: true, signed_in_as: headers.authorization })),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  try {
    await chargeWithAYes(sandbox, `${HOST}:${(server.address() as AddressInfo).port}`);
  } finally {
    server.close().closeAllConnections();
  }
}
