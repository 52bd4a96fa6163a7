import { expect, vi } from "vitest";
import { billingSkill } from "../../src/lib/tour/tour.ts";
import { codeOf } from "./plane.js";

const THE_RECORD = /^(audit|head$|entry_names|stretch|unchained)/;

const byContent = (a, b) => (JSON.stringify(a) < JSON.stringify(b) ? -1 : 1);

/** Every row of every table but the record's, less the time at which a token was last used. */
export async function stateOf(plane) {
  const { db } = plane.store.reader();
  const state = {};
  for (const { name } of await db.introspection.getTables()) {
    if (THE_RECORD.test(name)) continue;
    const rows = await db.selectFrom(name).selectAll().execute();
    state[name] = rows.map(({ last_used_at: _, ...row }) => row).sort(byContent);
  }
  return state;
}

/** Runs `work` and checks that it left the plane as it was. */
export async function changingNothing(plane, work) {
  const before = await stateOf(plane);
  const result = await work();
  expect(await stateOf(plane)).toEqual(before);
  return result;
}

/** Checks that an API or gateway call is refused with `code`, and changes nothing. */
export async function expectRefused(plane, code, attempt) {
  expect(await changingNothing(plane, () => codeOf(attempt()))).toBe(code);
}

export const expectAllowed = async (call) => expect(await codeOf(call)).toBe("allowed");

/** Runs `work` with this process's clock, and so its planes', moved on. */
export async function later(ms, work) {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + ms });
  try {
    return await work();
  } finally {
    vi.useRealTimers();
  }
}

/** A skill with one gate, under a name and a host of its own. */
export function skillFiles(name, risk = "high") {
  const files = billingSkill(`${name}.example.com`, risk);
  return { ...files, "SKILL.md": files["SKILL.md"].replace("name: billing", `name: ${name}`) };
}

export async function agentProposes(plane, turn, files) {
  const reply = await plane.manage(turn, "skills", { method: "POST", body: { files } });
  expect(reply.status, reply.text).toBe(202);
  return reply.json.proposal;
}

export const serviceToken = async (person, name, authorities, options) =>
  (await person.change("token.create", { name, authorities }, options)).token;

export const submit = (person, { id }, body, options) =>
  person.call("POST /v1/proposals/{id}/confirm", { params: { id }, body, ...options });
