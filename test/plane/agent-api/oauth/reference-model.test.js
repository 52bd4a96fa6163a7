import * as fc from "fast-check";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { seeded, spreadApi } from "../../../support/cluster.js";
import {
  addClient,
  addResourceServer,
  BOOKS,
  consent,
  grantRequest,
  READ,
  subjectToken,
  WRITE,
} from "../../../support/delegation.js";
import { codeOf, startPlane } from "../../../support/plane.js";
import { onPostgres } from "../../../support/postgres.js";

const SCOPES = [READ, WRITE];
const ROLE_OF = { [READ]: "reader", [WRITE]: "writer", delegate: "member" };
const TOKEN_SECONDS = 300;

/** What the design says, with none of the plane's code: tokens here are simply crossed off. */
class Model {
  now = 0;
  people = [0, 1].map(() => ({ holds: new Set([...SCOPES, "delegate"]), login: 0 }));
  agents = [new Set(SCOPES), new Set([READ])].map((ceiling) => ({ ceiling, suspended: false }));
  grants = [];
  tokens = [];
  /** By `global`, `workspace` or an agent's number: who has voted to lift. */
  freezes = new Map();

  mayAct = (agent) =>
    !this.agents[agent].suspended && !["global", "workspace", agent].some((scope) => this.freezes.has(scope));

  mayDelegate = ({ person, agent }, scope) =>
    this.mayAct(agent) &&
    this.agents[agent].ceiling.has(scope) &&
    ["delegate", scope].every((each) => this.people[person].holds.has(each));

  isOpen = (grant) => !grant.revoked && this.now < grant.until;

  exchangeable = (grant) =>
    this.isOpen(grant) && grant.login === this.people[grant.person].login
      ? grant.scopes.filter((scope) => this.mayDelegate(grant, scope))
      : [];

  usable = (token) =>
    token.dead || this.now >= token.until || !this.isOpen(token.grant)
      ? []
      : token.scopes.filter((scope) => this.mayDelegate(token.grant, scope));

  crossOff(isHit) {
    for (const token of this.tokens) token.dead ||= isHit(token.grant);
  }
}

let plane;
let lifters;
let books;
let runs = 0;
let seen;

/** Compares, and counts, so that a run in which everything is refused cannot pass. */
function agree(what, actual, expected) {
  expect(actual, what).toEqual(expected);
  const key = `${what} ${expected === false || expected.length === 0 ? "refused" : "allowed"}`;
  seen[key] = (seen[key] ?? 0) + 1;
}

const seldomSeen = () =>
  ["grant", "exchange", "decide", "introspect", "lift"]
    .flatMap((what) => [`${what} allowed`, `${what} refused`])
    .filter((outcome) => (seen[outcome] ?? 0) < 5);

const succeeds = async (call) => (await codeOf(call)) === "allowed";
const recent = (list, pick) => list.at(-1 - (pick % Math.min(list.length, 3)));
const toggle = (set, item) => (set.delete(item) ? "remove" : set.add(item) && "add");

const STEPS = {
  async grant(model, real, { person, agent, scopes, pick }) {
    const seconds = pick === 0 ? 200 : 3600;
    const grant = { person, agent, scopes, until: model.now + seconds, login: model.people[person].login };
    const signer = real.people[person];
    const made = signer
      .propose("grant.create", grantRequest(real.agents[agent], { scopes, ttl: `${seconds}s` }))
      .then((proposal) => consent(signer, proposal));
    const allowed = scopes.every((scope) => model.mayDelegate(grant, scope));
    agree("grant", await succeeds(made), allowed);
    if (!allowed) return;
    model.grants.push(
      Object.assign(grant, { id: (await made).id, subject: await subjectToken(signer, await made) }),
    );
    await STEPS.exchange(model, real, { pick: 0, scopes, all: true });
  },

  async exchange(model, real, { pick, scopes, all }) {
    const grant = recent(model.grants, pick);
    if (!grant) return;
    const usable = model.exchangeable(grant);
    const expected = all ? usable : scopes.every((scope) => usable.includes(scope)) ? scopes : [];
    const { json } = await real.agents[grant.agent].exchange(grant.subject, {
      scope: all ? undefined : scopes.join(" "),
    });
    agree("exchange", json.scope?.split(" ") ?? [], expected);
    if (expected.length === 0) return;
    model.tokens.push({ grant, scopes: expected, until: model.now + TOKEN_SECONDS, text: json.access_token });
  },

  async decide(model, _real, { pick, scope }) {
    const token = recent(model.tokens, pick);
    if (!token) return;
    agree("decide", (await books.decide(token.text, scope)).allowed, model.usable(token).includes(scope));
  },

  async revoke(model, real, { pick }) {
    const grant = recent(model.grants, pick);
    if (!grant) return;
    await real.people[grant.person].call("POST /v1/grants/{id}/revoke", { params: { id: grant.id } });
    grant.revoked = true;
  },

  async role(model, real, { person, scope, pick }) {
    const held = pick === 0 ? "delegate" : scope;
    const change = { [toggle(model.people[person].holds, held)]: [ROLE_OF[held]] };
    await plane.ops.change("person.roles", { name: real.people[person].name, ...change });
  },

  ceiling: (model, real, { agent, scope }) =>
    plane.ops.change("agent.scopes", {
      name: real.agents[agent].name,
      [toggle(model.agents[agent].ceiling, scope)]: [scope],
    }),

  async suspend(model, real, { agent }) {
    await plane.ops.call("POST /v1/agents/{name}/suspend", { params: { name: real.agents[agent].name } });
    model.agents[agent].suspended = true;
    model.crossOff((grant) => grant.agent === agent);
  },

  async resume(model, real, { agent }) {
    await plane.ops.change("agent.resume", { name: real.agents[agent].name });
    model.agents[agent].suspended = false;
  },

  async logout(model, real, { person }) {
    await real.people[person].call("POST /v1/logout");
    await real.people[person].logIn(plane);
    model.people[person].login += 1;
    model.crossOff((grant) => grant.person === person);
  },

  async freeze(model, real, { agent, pick }) {
    const scope = ["global", "workspace"][pick] ?? agent;
    const body = scope === agent ? { scope: "agent", scope_id: real.agents[agent].name } : { scope };
    real.freezes.set(scope, await plane.ops.freeze(body));
    model.freezes.set(scope, new Set());
    model.crossOff((grant) => scope !== agent || grant.agent === agent);
  },

  async vote(model, real, { person }) {
    const [[scope, voters] = []] = model.freezes;
    if (!voters) return;
    const { state } = await lifters[person].vote(real.freezes.get(scope));
    if (voters.add(person).size === lifters.length) model.freezes.delete(scope);
    agree("lift", state === "lifted", !model.freezes.has(scope));
  },

  wait: (model) => pass(model, 100),
};

function pass(model, seconds) {
  model.now += seconds;
  vi.setSystemTime(Date.now() + seconds * 1000);
}

const WEIGHTS = { grant: 6, exchange: 6, decide: 8, vote: 6, resume: 2, role: 2, wait: 2 };

const step = fc.record({
  name: fc.oneof(
    ...Object.keys(STEPS).map((name) => ({ arbitrary: fc.constant(name), weight: WEIGHTS[name] ?? 1 })),
  ),
  person: fc.nat(1),
  agent: fc.nat(1),
  pick: fc.nat(4),
  scope: fc.constantFrom(...SCOPES),
  scopes: fc.constantFrom([READ], [WRITE], SCOPES),
  all: fc.boolean(),
});

async function play(steps) {
  const [model, real] = [new Model(), { people: [], agents: [], freezes: new Map() }];
  runs += 1;
  for (const [index, { ceiling }] of model.agents.entries()) {
    real.people.push(await plane.addPerson(`p${runs}-${index}`, [...Object.values(ROLE_OF), "viewer"]));
    real.agents.push(await addClient(plane, `a${runs}-${index}`, { scopes: [...ceiling] }));
  }
  try {
    for (const each of steps) {
      pass(model, 1);
      await STEPS[each.name](model, real, each);
      for (const token of model.tokens.slice(-2)) {
        agree(
          "introspect",
          (await books.introspect(token.text)).scope?.split(" ") ?? [],
          model.usable(token),
        );
      }
    }
  } finally {
    const { items } = await plane.ops.call("GET /v1/freezes", { query: { state: "active" } });
    for (const freeze of items) for (const lifter of lifters) await codeOf(lifter.vote(freeze));
  }
}

beforeAll(() => {
  vi.useFakeTimers({ toFake: ["Date"], now: Math.ceil(Date.now() / 1000) * 1000 });
});

afterAll(() => vi.useRealTimers());

// OUTTURN_MODEL_RUNS and OUTTURN_MODEL_SEED make a longer search.
const { OUTTURN_MODEL_RUNS, OUTTURN_MODEL_SEED: seed = 8693 } = process.env;

async function compareWithModel(numRuns) {
  lifters = [plane.ops, await plane.addPerson("oncall", ["lifter"])];
  for (const scope of SCOPES)
    await plane.ops.change("role.set", { name: ROLE_OF[scope], authorities: [scope] });
  books = await addResourceServer(plane, "books", BOOKS);
  seen = {};
  const sequences = fc.array(step, { maxLength: 90, size: "max" });
  const search = (options) => fc.assert(fc.asyncProperty(sequences, play), options);
  await search({ seed: Number(seed), numRuns: Number(OUTTURN_MODEL_RUNS ?? numRuns) });
  return search;
}

test("the plane allows exactly what the model does", async () => {
  plane = await startPlane();
  const search = await compareWithModel(12);
  // A seed that seldom reaches some outcome is followed by the next ones, so that no seed fails by luck.
  for (let more = 1; more <= 20 && seldomSeen().length > 0; more += 1)
    await search({ seed: Number(seed) + more, numRuns: 4 });
  expect(seldomSeen()).toEqual([]);
}, 600_000);

test.runIf(onPostgres)(
  "so do three instances, each late by chance, that take its requests by chance",
  async () => {
    plane = await startPlane();
    await spreadApi(plane, seeded(Number(seed)));
    await compareWithModel(4);
    expect(Object.keys(seen)).toEqual(expect.arrayContaining(["introspect allowed", "introspect refused"]));
  },
  3_600_000,
);
