import { done, EXIT, type Outcome } from "../cli/framework/outcome.ts";
import type { FreezeView } from "../protocol/api/freezes.ts";
import type { SubjectView } from "../protocol/api/proposals.ts";
import type { LeasedTurn } from "../protocol/api/sessions.ts";
import { shortId } from "../protocol/model/names.ts";
import { billingSkill } from "./billing-skill.ts";
import { gatedWrite, HOST } from "./gated-write.ts";
import { PASSPHRASE, Stage, UNATTENDED } from "./stage.ts";

const MANAGE = "outturn-manage/v1/manage";

async function setUp(sandbox: Stage): Promise<void> {
  sandbox.step(
    "A plane, two people and a skill",
    `All of this is real, in a scratch folder. The people are ops and oncall, and the passphrase of both keys is "${PASSPHRASE}".`,
  );
  const anyPorts = ["--port", "0", "--gateway-port", "0"];
  const signedLogin = ["--no-keychain", ...UNATTENDED];
  const plane = await sandbox.runFor<{ url: string; plane_fingerprint: string }>("ops", [
    "init",
    "--name",
    "ops",
    ...anyPorts,
    ...signedLogin,
  ]);
  await sandbox.run("oncall", ["keys", "create", ...UNATTENDED]);
  await sandbox.run("ops", [
    "people",
    "add",
    "oncall",
    "--key",
    "oncall/key.pub",
    "--role",
    "lifter",
    ...UNATTENDED,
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
  await sandbox.run("ops", ["skills", "publish", "billing", ...UNATTENDED]);
}

async function proposeAndConfirm(sandbox: Stage): Promise<LeasedTurn> {
  sandbox.step(
    "An agent proposes",
    "The admin agent wants charges to count as low risk. Through the gateway, it can only ask.",
  );
  const turn = await sandbox.runFor<LeasedTurn>("ops", ["sessions", "start", "--agent", "admin"]);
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
    `What loosens safety comes first. The confirmation is a signature over the hash${sandbox.attended ? `: type "${PASSPHRASE}"` : ""}.`,
  );
  await sandbox.run("ops", ["proposals", "confirm", shortId(proposal.id), ...sandbox.signing(proposal.hash)]);
  return turn;
}

async function sealSecret(sandbox: Stage): Promise<void> {
  sandbox.step(
    "A secret is sealed",
    `It is encrypted here, to the gateway's pinned key. No agent ever sees it${sandbox.attended ? ". Type anything" : ""}.`,
  );
  const input = sandbox.attended ? undefined : `tour-${crypto.randomUUID()}`;
  await sandbox.run("ops", ["credentials", "seal", "books", "--host", HOST, "--prefix", "Bearer "], {
    input,
  });
}

async function freezeAndLift(sandbox: Stage, turn: LeasedTurn): Promise<void> {
  sandbox.step("One person freezes", "No prompt and no key. The agent's next call is refused.");
  await sandbox.run("oncall", ["freeze", "--all", "--reason", "odd charges"]);
  await sandbox.agentCall(turn, { method: "GET", to: `${MANAGE}/skills` }, 403);

  sandbox.step("Two people lift", "Each signs a vote with their own key.");
  const { items } = await sandbox.value<{ items: FreezeView[] }>("ops", ["freezes", "list"]);
  for (const { id, hash } of items) {
    await sandbox.run("oncall", ["freezes", "lift", shortId(id), "--hash", hash, ...UNATTENDED], {
      exit: EXIT.waiting,
    });
    await sandbox.run("ops", ["freezes", "lift", shortId(id), ...sandbox.signing(hash)]);
  }
}

async function checkRecord(sandbox: Stage): Promise<void> {
  sandbox.step(
    "It is all in the audit log",
    "One hash chain holds every change and refusal, and each signature can be checked.",
  );
  await sandbox.run("ops", ["audit", "list", "--limit", "10"]);
  await sandbox.run("ops", ["status"]);
  await sandbox.run("ops", ["audit", "verify"]);
}

export async function runTour(): Promise<Outcome> {
  const sandbox = new Stage();
  try {
    await setUp(sandbox);
    const turn = await proposeAndConfirm(sandbox);
    await sealSecret(sandbox);
    await gatedWrite(sandbox);
    await freezeAndLift(sandbox, turn);
    await checkRecord(sandbox);
  } finally {
    await sandbox.clear();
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
