import { randomBytes } from "node:crypto";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../test/support/command.js";
import { ask } from "../signing.js";
import { median } from "../support.js";
import { STORIES } from "./stories.js";

const modulesIn = (folder) =>
  readdirSync(join(ROOT, "src/lib", folder)).map((file) => import(`../../src/lib/${folder}/${file}`));

const WAITS = "it is a stream that never ends";
const GOES_OUT = "it waits for another server";
const OFFLINE = "it needs a second machine's key";
const STEP = "it is a step of config.apply, and does what its route does";

const WHY_NOT = {
  "GET /v1/events": WAITS,
  "GET /v1/approvals/queue": WAITS,
  "GET /v1/audit/export": "it is timed as a command",
  "POST /credentials/{name}/test": GOES_OUT,
  "POST /v1/webhooks/{webhook}/test": GOES_OUT,
  "POST /v1/login/offline/challenge": OFFLINE,
  "POST /v1/login/offline": OFFLINE,
  "login.offline": OFFLINE,
  "POST /v1/proposals/{id}/confirm": "it is timed with each kind of change",
  "seal_key.rotate": "the gateway and each operator would need the new key",
  "approval.give": "it is timed as its route",
  "freeze.lift": "it is timed as its route",
  "egress.remove": STEP,
  "skill.writes_off": STEP,
  "policy.disable": STEP,
};

/** Each route and kind of change in the contract that none of `labels` is of, with the reason. */
export async function untimed(labels) {
  const modules = await Promise.all(["protocol/api", "protocol/kinds"].flatMap(modulesIn));
  const contract = modules.flatMap((module) => Object.values(module));
  const all = contract.flatMap((each) =>
    each?.request && each.kind ? each.kind : Object.keys(each ?? {}).filter((key) => /^[A-Z]+ \//.test(key)),
  );
  const timed = new Set(labels.map((label) => label.split(/[?,]/)[0]));
  return [...new Set(all)]
    .filter((key) => !timed.has(key))
    .map((key) => [key, WHY_NOT[key] ?? "NO REASON IS GIVEN"]);
}

function originOf({ url, gateway_url }, path) {
  if (path.startsWith("/v1/manage/")) return `${gateway_url}/to/outturn-manage`;
  return /^\/(v1|oauth|metrics)\b/.test(path) ? url : gateway_url;
}

/** The median ms of each step of each story. A signed change is timed as its card, and then as its yes. */
export async function timeWrites(plane, rounds, stories = STORIES) {
  const times = new Map();
  async function timing(label, work) {
    const started = performance.now();
    const result = await work();
    times.set(label, [...(times.get(label) ?? []), performance.now() - started]);
    return result;
  }

  /** `name` fills the route's one parameter, and `as` tells apart two uses of a route. */
  function call(key, { name, body = {}, token = plane.login, as = "" } = {}) {
    const [method, path] = key.replace(/\{\w+\}/, name).split(" ");
    return timing(key + as, () => ask(originOf(plane, path) + path, token, method === "POST" && body));
  }

  async function change(kind, request, decision = "confirm") {
    const { proposal } = await timing(`${kind}, its card`, () =>
      plane.api("/v1/proposals", { kind, request }),
    );
    const yes = await plane.decide(proposal, decision);
    return (await timing(`${kind}, its yes`, () => plane.api(`/v1/proposals/${proposal.id}/confirm`, yes)))
      .result;
  }

  for (let round = 0; round < rounds; round += 1) {
    for (const story of stories)
      await story({ name: `n${randomBytes(5).toString("hex")}`, plane, call, change });
  }
  return new Map([...times].map(([label, taken]) => [label, median(taken)]));
}
