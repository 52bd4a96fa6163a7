import { NIL } from "uuid";
import { Refusal } from "../../../base/errors.ts";
import { agentAdd } from "../../../protocol/kinds/agents.ts";
import { configApply, type StepEffect } from "../../../protocol/kinds/config.ts";
import { policyCreate, policyEnable } from "../../../protocol/kinds/policies.ts";
import { validate } from "../../../protocol/model/fields.ts";
import type { SafetyNote } from "../../../protocol/model/safety.ts";
import { dryRun } from "../../../store/dry-run.ts";
import type { Tx } from "../../../store/transaction.ts";
import { type ChangeContext, implementKind, oneSignerWith, type Signer } from "../../signing/kind.ts";
import { findPersonNamed } from "../../state/directory.ts";
import { historyForCard } from "../policies/views.ts";
import { type AppliedStep, runConfig } from "./run.ts";

const addedAgents = (done: AppliedStep[]) =>
  done.filter(({ kind }) => kind.spec === agentAdd).map(({ result }) => validate(agentAdd.result, result));

/** An agent that a dry run adds has another id each time, so the effect gives it the nil one. */
function stepEffects(done: AppliedStep[]): StepEffect[] {
  const unborn = new Set<unknown>(addedAgents(done).map(({ id }) => id));
  const steps = done.map(({ effect: { kind, change, replaces, becomes } }) => ({
    kind,
    change,
    replaces: replaces ?? undefined,
    becomes: becomes ?? undefined,
  }));
  return JSON.parse(JSON.stringify(steps, (_key, value) => (unborn.has(value) ? NIL : value)));
}

/** A policy that the same card turns on has no trial, so only what turning it on says is true. */
function safetyOf(done: AppliedStep[]): SafetyNote[] {
  const turnedOn = new Set(done.flatMap(({ step }) => (step.kind === policyEnable.kind ? step.item : [])));
  return done
    .filter(({ step }) => !(step.kind === policyCreate.kind && turnedOn.has(step.item)))
    .flatMap(({ step, effect }) =>
      effect.safety.map(({ direction, text }) => ({ direction, text: `${step.item}: ${text}` })),
    );
}

/** No step's effect depends on who signs, so in a dry run the person who asked will do. */
async function placeholderSigner(tx: Tx, { origin }: ChangeContext): Promise<Signer> {
  const person = await findPersonNamed(tx, origin.person ?? "");
  if (!person) throw new Refusal("forbidden", "The person who proposed this has been removed.");
  return { person, fingerprint: "", signed: "", signedAt: tx.now };
}

function agentNamedIn({ step, effect }: AppliedStep): string | undefined {
  const { name, agent } = effect.change as { name?: string; agent?: string };
  return step.kind.startsWith("agent.") ? name : agent;
}

/** A step may need what an earlier one makes, so the effect comes from making them all and undoing it. */
export const apply = implementKind(configApply, {
  authority: "proposals:create",
  large: true,
  secretResult: true,
  async derive(tx, { config, prune }, asked) {
    const last = await placeholderSigner(tx, asked);
    const done = await dryRun(tx, (trial) =>
      runConfig(trial, config, prune, { ...asked, lastSigner: last, signers: [last] }),
    );
    if (done.length === 0) return { unchanged: { changes: [], agents: [] } };
    const requirements = done.flatMap(({ effect }) => effect.signers.flat());
    if (requirements.some(({ count, person }) => count > 1 || person !== undefined))
      throw new Error("A folder's step needs more than one signer");
    return {
      becomes: { steps: stepEffects(done) },
      safety: safetyOf(done),
      diff: done.flatMap(({ step, effect }) =>
        effect.diff.map((each) => ({ ...each, file: `${step.item}: ${each.file}` })),
      ),
      signers: [[oneSignerWith(...new Set(requirements.flatMap(({ holding }) => holding).sort()))]],
    };
  },
  async apply(tx, { config, prune }, applying) {
    const done = await runConfig(tx, config, prune, applying);
    const changes = done.map((each) => {
      const summary = each.kind.spec.title(each.effect);
      // So that a search of the audit log, or a webhook, finds a change however it was made.
      tx.record(each.kind.spec.kind, {
        visible_to: applying.workspace.id,
        person: applying.lastSigner.person.name,
        agent: agentNamedIn(each),
        part_of: applying.subject.id,
        summary,
      });
      return { kind: each.step.kind, summary };
    });
    return { changes, agents: addedAgents(done) };
  },
  /** For each policy, the replay that its own card would show. */
  async history(reader, workspaceId, { becomes }) {
    const rules = becomes.steps.flatMap(({ kind, change, becomes }) => {
      if (kind === policyEnable.kind) return validate(policyEnable.becomes, becomes).rule;
      return kind === policyCreate.kind ? validate(policyCreate.change, change) : [];
    });
    const policies: Record<string, object> = {};
    for (const [name, rule] of new Map(rules.map((each) => [each.name, each])))
      policies[name] = await historyForCard(reader, workspaceId, rule);
    return rules.length > 0 ? { policies } : {};
  },
});
