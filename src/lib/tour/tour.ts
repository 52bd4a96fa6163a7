import { done, EXIT, type Outcome } from "../cli/framework/outcome.ts";
import type { FreezeView } from "../protocol/api/freezes.ts";
import type { SubjectView } from "../protocol/api/proposals.ts";
import type { LeasedTurn } from "../protocol/api/sessions.ts";
import { shortId } from "../protocol/model/names.ts";
import { billingSkill } from "./billing-skill.ts";
import { gatedWrite, HOST } from "./gated-write.ts";
import { PASSPHRASE, Stage, UNATTENDED } from "./stage.ts";

const MANAGE = "outturn-manage/v1/manage";

async function setUp(stage: Stage): Promise<void> {
  stage.step(
    "A plane, two people and a skill",
    `All of this is real, in a scratch folder. The people are ops and oncall, and the passphrase of both keys is "${PASSPHRASE}".`,
  );
  const anyPorts = ["--port", "0", "--gateway-port", "0"];
  const signedLogin = ["--no-keychain", ...UNATTENDED];
  const plane = await stage.runFor<{ url: string; plane_fingerprint: string }>("ops", [
    "init",
    "--name",
    "ops",
    ...anyPorts,
    ...signedLogin,
  ]);
  await stage.run("oncall", ["keys", "create", ...UNATTENDED]);
  await stage.run("ops", [
    "people",
    "add",
    "oncall",
    "--key",
    "oncall/key.pub",
    "--role",
    "lifter",
    ...UNATTENDED,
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
  await stage.run("ops", ["skills", "publish", "billing", ...UNATTENDED]);
}

async function proposeAndConfirm(stage: Stage): Promise<LeasedTurn> {
  stage.step(
    "An agent proposes",
    "The admin agent wants charges to count as low risk. Through the gateway, it can only ask.",
  );
  const turn = await stage.runFor<LeasedTurn>("ops", ["sessions", "start", "--agent", "admin"]);
  const propose = { method: "POST", to: `${MANAGE}/skills`, body: { files: billingSkill(HOST, "low") } };
  const { proposal } = await stage.agentCall<{ proposal: SubjectView }>(turn, propose, 202);

  stage.step("It cannot confirm", "It knows the proposal's id and hash, and tries to say yes itself.");
  const confirm = {
    method: "POST",
    to: `outturn-manage/v1/proposals/${proposal.id}/confirm`,
    body: { hash: proposal.hash },
  };
  await stage.agentCall(turn, confirm, 403);

  stage.step(
    "A person reads the card, and signs",
    `What loosens safety comes first. The yes is a signature over the hash${stage.attended ? `: type "${PASSPHRASE}"` : ""}.`,
  );
  await stage.run("ops", ["proposals", "confirm", shortId(proposal.id), ...stage.signing(proposal.hash)]);
  return turn;
}

async function sealSecret(stage: Stage): Promise<void> {
  stage.step(
    "A secret is sealed",
    `It is encrypted here, to the gateway's pinned key. No agent ever sees it${stage.attended ? ". Type anything" : ""}.`,
  );
  const input = stage.attended ? undefined : `tour-${crypto.randomUUID()}`;
  await stage.run("ops", ["credentials", "seal", "books", "--host", HOST, "--prefix", "Bearer "], { input });
}

async function freezeAndLift(stage: Stage, turn: LeasedTurn): Promise<void> {
  stage.step("One person freezes", "No prompt and no key. The agent's next call is refused.");
  await stage.run("oncall", ["freeze", "--all", "--reason", "odd charges"]);
  await stage.agentCall(turn, { method: "GET", to: `${MANAGE}/skills` }, 403);

  stage.step("Two people lift", "Each signs a vote with their own key.");
  const { items } = await stage.value<{ items: FreezeView[] }>("ops", ["freezes", "list"]);
  for (const { id, hash } of items) {
    await stage.run("oncall", ["freezes", "lift", shortId(id), "--hash", hash, ...UNATTENDED], {
      exit: EXIT.waiting,
    });
    await stage.run("ops", ["freezes", "lift", shortId(id), ...stage.signing(hash)]);
  }
}

async function checkRecord(stage: Stage): Promise<void> {
  stage.step(
    "It is all on the record",
    "One hash chain holds every change and refusal, and each yes can be checked.",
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
    await freezeAndLift(stage, turn);
    await checkRecord(stage);
  } finally {
    await stage.clear();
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
