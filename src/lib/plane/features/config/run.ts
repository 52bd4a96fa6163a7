import { Refusal } from "../../../base/errors.ts";
import { skillPublish } from "../../../protocol/kinds/skills.ts";
import { type Config, type Step, stepsFor } from "../../../protocol/model/config.ts";
import type { Effect } from "../../../protocol/model/effect.ts";
import { validate } from "../../../protocol/model/fields.ts";
import { StorageError } from "../../../store/backend.ts";
import type { Tx } from "../../../store/transaction.ts";
import { type ApplyContext, findKind, type Kind } from "../../signing/kind.ts";
import { deriveEffect, draftSubject } from "../../signing/subjects.ts";
import { currentConfigOf } from "./current.ts";
import { RESTRICTION_KINDS } from "./restrictions.ts";

/** The steps run under the lock, so their number is limited. */
const MAX_STEPS = 300;

export interface AppliedStep {
  step: Step;
  kind: Kind;
  effect: Effect;
  result: unknown;
}

/** Who the steps are made by. A dry run has no subject. */
type StepContext = Omit<ApplyContext, "effect" | "subject"> & Partial<Pick<ApplyContext, "subject">>;

/** Derives one step as if it had been asked for by itself, or gives its refusal. */
async function deriveStep(tx: Tx, step: Step, maker: StepContext) {
  const kind =
    RESTRICTION_KINDS.find(({ spec }) => spec.kind === step.kind) ?? findKind(maker.plane, step.kind);
  if (!kind) throw new Error(`A folder's step has the unknown kind ${step.kind}`);
  try {
    const request = validate(kind.spec.request, step.request);
    return { kind, request, derived: await deriveEffect(tx, kind, request, maker) };
  } catch (error) {
    if (!(error instanceof Refusal) || error instanceof StorageError) throw error;
    return new Refusal(error.code, `The folder's ${step.item}: ${error.message}`, error.details);
  }
}

function requireOwnName(step: Step, { kind, becomes }: Effect): void {
  const name = kind === skillPublish.kind && validate(skillPublish.becomes, becomes).name;
  if (!name || step.item === `skill ${name}`) return;
  throw new Refusal(
    "invalid_input",
    `The folder's ${step.item} is named ${name} in its SKILL.md. Use one name for both.`,
  );
}

async function runSteps(tx: Tx, steps: Step[], maker: StepContext): Promise<AppliedStep[]> {
  const done: AppliedStep[] = [];
  const queue = [...steps];
  let putOff = 0;
  for (let step = queue.shift(); step; step = queue.shift()) {
    const prepared = await deriveStep(tx, step, maker);
    if (prepared instanceof Refusal) {
      // A host that moves between two skills must first be given up by the one that has it.
      const behind = queue.filter(({ kind }) => kind === skillPublish.kind).length;
      if (step.kind !== skillPublish.kind || putOff >= behind) throw prepared;
      putOff += 1;
      queue.splice(behind, 0, step);
      continue;
    }
    putOff = 0;
    const { kind, request, derived } = prepared;
    if ("unchanged" in derived) continue;
    const { effect } = derived;
    requireOwnName(step, effect);
    const subject =
      maker.subject ??
      (await draftSubject(tx, kind, effect, { workspace_id: maker.workspace.id, expires_at: tx.now }));
    done.push({ step, kind, effect, result: await kind.apply(tx, request, { ...maker, subject, effect }) });
  }
  return done;
}

/** Makes each change that a folder asks for, through the kind that makes it alone. */
export async function runConfig(
  tx: Tx,
  wanted: Config,
  prune: boolean,
  maker: StepContext,
): Promise<AppliedStep[]> {
  const plan = async () =>
    stepsFor(await currentConfigOf(tx, maker.workspace, prune ? undefined : wanted), wanted, prune);
  const steps = await plan();
  if (steps.length > MAX_STEPS) {
    throw new Refusal(
      "too_large",
      `The folder makes ${steps.length} changes, and the limit for one card is ${MAX_STEPS}. Apply a part of it first.`,
    );
  }
  const done = await runSteps(tx, steps, maker);
  // A policy that is on loses the gates that a new version changed, and the folder still wants them covered.
  const republished = done.some(({ step }) => step.kind === skillPublish.kind);
  return republished ? [...done, ...(await runSteps(tx, await plan(), maker))] : done;
}
