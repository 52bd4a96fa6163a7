import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { ApprovalView } from "../protocol/api/approvals.ts";
import type { LeasedTurn } from "../protocol/api/sessions.ts";
import { shortId } from "../protocol/model/names.ts";
import { PASSPHRASE_FLAGS, type Stage } from "./stage.ts";

/** The tour's own process acts as the company's accounting service. */
export const AGENT = "billing";
export const HOST = "localhost";

async function chargeWithApproval(stage: Stage, books: string): Promise<void> {
  stage.step(
    "An agent asks to write",
    "It may reach the books, with the sealed secret added. A charge is a write, so it must ask.",
  );
  await stage.run("ops", ["agents", "add", AGENT, ...PASSPHRASE_FLAGS]);
  const rule = [books, "--agent", AGENT, "--credential", "books", "--internal", "--http"];
  await stage.run("ops", ["egress", "add", ...rule, ...PASSPHRASE_FLAGS]);
  await stage.run("ops", ["skills", "writes", "billing", "on", ...PASSPHRASE_FLAGS]);
  const turn = await stage.runForJson<LeasedTurn>("ops", ["sessions", "start", "--agent", AGENT]);
  const charge = { method: "POST", to: `${books}/charges`, body: { customer: "cus_42", amount: 1900 } };
  const { approval } = await stage.agentCall<{ approval: string }>(turn, charge, 428);

  stage.step(
    "A person approves that one call",
    "The agent repeats it, and it goes through once. The books echo the secret, and the agent gets a blank.",
  );
  const { hash } = await stage.query<ApprovalView>("ops", ["approvals", "show", approval]);
  await stage.run("ops", ["approvals", "approve", shortId(approval), ...stage.signingFlags(hash)]);
  await stage.agentCall(turn, charge, 200);
  await stage.agentCall(turn, charge, 428);
}

export async function gatedWrite(stage: Stage): Promise<void> {
  const server = createServer(({ headers }, response) =>
    response
      .setHeader("content-type", "application/json")
      .end(JSON.stringify({ charged: true, signed_in_as: headers.authorization })),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  try {
    await chargeWithApproval(stage, `${HOST}:${(server.address() as AddressInfo).port}`);
  } finally {
    server.close().closeAllConnections();
  }
}
