import { done, EXIT, type Outcome } from "../cli/framework/outcome.ts";
import type { FreezeView } from "../protocol/api/freezes.ts";
import type { SubjectView } from "../protocol/api/proposals.ts";
import type { LeasedTurn } from "../protocol/api/sessions.ts";
import { shortId } from "../protocol/model/names.ts";
import type { SkillFiles } from "../skills/skill.ts";
import { gatedWrite, HOST } from "./gated-write.ts";
import { PASSPHRASE, PASSPHRASE_FLAGS, Sandbox } from "./sandbox.ts";

const MANAGE = "outturn-manage/v1/manage";

async function setUp(sandbox: Sandbox): Promise<void> {
  sandbox.step(
    "A plane, two people and a skill",
    `All of this is real, in a scratch folder. The people are ops and oncall, and the passphrase of both keys is "${PASSPHRASE}".`,
  );
  const anyPorts = ["--port", "0", "--gateway-port", "0"];
  const signedLogin = ["--no-keychain", ...PASSPHRASE_FLAGS];
  const plane = await sandbox.runForJson<{ url: string; plane_fingerprint: string }>("ops", [
    "init",
    "--name",
    "ops",
    ...anyPorts,
    ...signedLogin,
  ]);
  await sandbox.run("oncall", ["keys", "create", ...PASSPHRASE_FLAGS]);
  await sandbox.run("ops", [
    "people",
    "add",
    "oncall",
    "--key",
    "oncall/key.pub",
    "--role",
    "lifter",
    ...PASSPHRASE_FLAGS,
  ]);
  await sandbox.run("oncall", [
    "login",
    plane.url,
    "--name",
    "oncall",
    "--plane",
    plane.plane_fingerprint,
    ...signedLogin,
  ]);
  for (const [file, text] of Object.entries(billingSkill(HOST, "high")))
    sandbox.write(`billing/${file}`, text);
  await sandbox.run("ops", ["skills", "publish", "billing", ...PASSPHRASE_FLAGS]);
}

async function proposeAndConfirm(sandbox: Sandbox): Promise<LeasedTurn> {
  sandbox.step(
    "An agent proposes",
    "The admin agent wants charges to count as low risk. Through the gateway, it can only ask.",
  );
  const turn = await sandbox.runForJson<LeasedTurn>("ops", ["sessions", "start", "--agent", "admin"]);
  const propose = { method: "POST", to: `${MANAGE}/skills`, body: { files: billingSkill(HOST, "low") } };
  const { proposal } = await sandbox.agentCall<{ proposal: SubjectView }>(turn, propose, 202);

  sandbox.step(
    "It cannot confirm",
    "It knows the proposal's id and hash, and tries to confirm the proposal itself.",
  );
  const confirm = {
    method: "POST",
    to: `outturn-manage/v1/proposals/${proposal.id}/confirm`,
    body: { hash: proposal.hash },
  };
  await sandbox.agentCall(turn, confirm, 403);

  sandbox.step(
    "A person reads the card, and signs",
    `What loosens safety comes first. The confirmation is a signature over the hash${sandbox.isInteractive ? `: type "${PASSPHRASE}"` : ""}.`,
  );
  await sandbox.run("ops", [
    "proposals",
    "confirm",
    shortId(proposal.id),
    ...sandbox.signingFlags(proposal.hash),
  ]);
  return turn;
}

async function sealSecret(sandbox: Sandbox): Promise<void> {
  sandbox.step(
    "A secret is sealed",
    `It is encrypted here, to the gateway's pinned key. No agent ever sees it${sandbox.isInteractive ? ". Type anything" : ""}.`,
  );
  const input = sandbox.isInteractive ? undefined : `tour-${crypto.randomUUID()}`;
  await sandbox.run("ops", ["credentials", "seal", "books", "--host", HOST, "--prefix", "Bearer "], {
    input,
  });
}

async function freezeAndLift(sandbox: Sandbox, turn: LeasedTurn): Promise<void> {
  sandbox.step("One person freezes", "No prompt and no key. The agent's next call is refused.");
  await sandbox.run("oncall", ["freeze", "--all", "--reason", "odd charges"]);
  await sandbox.agentCall(turn, { method: "GET", to: `${MANAGE}/skills` }, 403);

  sandbox.step("Two people lift", "Each signs a vote with their own key.");
  const { items } = await sandbox.query<{ items: FreezeView[] }>("ops", ["freezes", "list"]);
  for (const { id, hash } of items) {
    await sandbox.run("oncall", ["freezes", "lift", shortId(id), "--hash", hash, ...PASSPHRASE_FLAGS], {
      exit: EXIT.waiting,
    });
    await sandbox.run("ops", ["freezes", "lift", shortId(id), ...sandbox.signingFlags(hash)]);
  }
}

async function checkAuditLog(sandbox: Sandbox): Promise<void> {
  sandbox.step(
    "It is all in the audit log",
    "One hash chain holds every change and refusal, and each signature can be checked.",
  );
  await sandbox.run("ops", ["audit", "list", "--limit", "10"]);
  await sandbox.run("ops", ["status"]);
  await sandbox.run("ops", ["audit", "verify"]);
}

export async function runTour(): Promise<Outcome> {
  const sandbox = new Sandbox();
  try {
    await setUp(sandbox);
    const turn = await proposeAndConfirm(sandbox);
    await sealSecret(sandbox);
    await gatedWrite(sandbox);
    await freezeAndLift(sandbox, turn);
    await checkAuditLog(sandbox);
  } finally {
    await sandbox.cleanUp();
  }
  const start = process.env.npm_lifecycle_event === "start" ? "npm start --" : "outturn";
  return {
    json: { ok: true, steps: sandbox.steps },
    text: [
      "",
      ...done(
        "That was the tour. Its plane is stopped and its folder is gone.",
        "Start a plane of your own:",
        `  ${start} init --name ops`,
      ),
    ],
  };
}

const charge = (risk: string) => `---
operation: create_charge
approval:
  requires: charge
  matches: POST /charges
  binds: [customer, amount]
  numbers: [amount]
  risk: ${risk}
---
Charge a customer. The amount is in cents.
`;

/** The skill that the tour publishes, with the risk that its one gate declares. */
export const billingSkill = (host: string, risk: "high" | "low"): SkillFiles => ({
  "SKILL.md": `---
name: billing
description: Look up customers and charge them.
hosts: [${host}]
---
The company's books.
`,
  "charge.md": charge(risk),
});
