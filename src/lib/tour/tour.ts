import { done, EXIT, type Outcome } from "../cli/framework/outcome.ts";
import type { FreezeView } from "../protocol/api/freezes.ts";
import type { SubjectView } from "../protocol/api/proposals.ts";
import type { LeasedTurn } from "../protocol/api/sessions.ts";
import { shortId } from "../protocol/model/names.ts";
import type { SkillFiles } from "../skills/skill.ts";
import { AGENT, gatedWrite, HOST } from "./gated-write.ts";
import { sandboxedWork } from "./sandboxed-work.ts";
import { PASSPHRASE, PASSPHRASE_FLAGS, Stage } from "./stage.ts";

const MANAGE = "outturn-manage/v1/manage";

async function setUp(stage: Stage): Promise<void> {
  stage.step(
    "A plane, two people and a skill",
    `All of this is real, in a scratch folder. The people are ops and oncall, and the passphrase of both keys is "${PASSPHRASE}".`,
  );
  const anyPorts = ["--port", "0", "--gateway-port", "0"];
  const signedLogin = ["--no-keychain", ...PASSPHRASE_FLAGS];
  const plane = await stage.runForJson<{ url: string; plane_fingerprint: string }>("ops", [
    "init",
    "--name",
    "ops",
    ...anyPorts,
    ...signedLogin,
  ]);
  await stage.run("oncall", ["keys", "create", ...PASSPHRASE_FLAGS]);
  await stage.run("ops", [
    "people",
    "add",
    "oncall",
    "--key",
    "oncall/key.pub",
    "--role",
    "lifter",
    ...PASSPHRASE_FLAGS,
  ]);
  await stage.run("oncall", [
    "login",
    plane.url,
    "--name",
    "oncall",
    "--plane",
    plane.plane_fingerprint,
    ...signedLogin,
  ]);
  for (const [file, text] of Object.entries(billingSkill(HOST, "high"))) stage.write(`billing/${file}`, text);
  await stage.run("ops", ["skills", "publish", "billing", ...PASSPHRASE_FLAGS]);
}

async function proposeAndConfirm(stage: Stage): Promise<LeasedTurn> {
  stage.step(
    "An agent proposes",
    "The admin agent wants charges to count as low risk. Through the gateway, it can only ask.",
  );
  const turn = await stage.runForJson<LeasedTurn>("ops", ["sessions", "start", "--agent", "admin"]);
  const propose = { method: "POST", to: `${MANAGE}/skills`, body: { files: billingSkill(HOST, "low") } };
  const { proposal } = await stage.agentCall<{ proposal: SubjectView }>(turn, propose, 202);

  stage.step(
    "It cannot confirm",
    "It knows the proposal's id and hash, and tries to confirm the proposal itself.",
  );
  const confirm = {
    method: "POST",
    to: `outturn-manage/v1/proposals/${proposal.id}/confirm`,
    body: { hash: proposal.hash },
  };
  await stage.agentCall(turn, confirm, 403);

  stage.step(
    "A person reads the card, and signs",
    `What loosens safety comes first. The confirmation is a signature over the hash${stage.isInteractive ? `: type "${PASSPHRASE}"` : ""}.`,
  );
  await stage.run("ops", [
    "proposals",
    "confirm",
    shortId(proposal.id),
    ...stage.signingFlags(proposal.hash),
  ]);
  return turn;
}

async function sealSecret(stage: Stage): Promise<void> {
  stage.step(
    "A secret is sealed",
    `It is encrypted here, to the gateway's pinned key. No agent ever sees it${stage.isInteractive ? ". Type anything" : ""}.`,
  );
  const input = stage.isInteractive ? undefined : `tour-${crypto.randomUUID()}`;
  await stage.run("ops", ["credentials", "seal", "books", "--host", HOST, "--prefix", "Bearer "], {
    input,
  });
}

async function freezeAndLift(stage: Stage, turn: LeasedTurn): Promise<void> {
  stage.step("One person freezes", "No prompt and no key. The agent's next call is refused.");
  await stage.run("oncall", ["freeze", "--all", "--reason", "odd charges"]);
  await stage.agentCall(turn, { method: "GET", to: `${MANAGE}/skills` }, 403);

  stage.step("Two people lift", "Each signs a vote with their own key.");
  const { items } = await stage.query<{ items: FreezeView[] }>("ops", ["freezes", "list"]);
  for (const { id, hash } of items) {
    await stage.run("oncall", ["freezes", "lift", shortId(id), "--hash", hash, ...PASSPHRASE_FLAGS], {
      exit: EXIT.waiting,
    });
    await stage.run("ops", ["freezes", "lift", shortId(id), ...stage.signingFlags(hash)]);
  }
}

async function checkAuditLog(stage: Stage): Promise<void> {
  stage.step(
    "It is all in the audit log",
    "One hash chain holds every change and refusal, and each signature can be checked.",
  );
  await stage.run("ops", ["audit", "list", "--limit", "10"]);
  await stage.run("ops", ["status"]);
  await stage.run("ops", ["audit", "verify"]);
}

export async function runTour(): Promise<Outcome> {
  const stage = new Stage();
  try {
    await setUp(stage);
    const turn = await proposeAndConfirm(stage);
    await sealSecret(stage);
    await gatedWrite(stage);
    await sandboxedWork(stage, AGENT);
    await freezeAndLift(stage, turn);
    await checkAuditLog(stage);
  } finally {
    await stage.cleanUp();
  }
  const start = process.env.npm_lifecycle_event === "start" ? "npm start --" : "outturn";
  return {
    json: { ok: true, steps: stage.steps },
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
