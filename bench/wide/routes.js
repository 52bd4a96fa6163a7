import { median } from "../support.js";

const ago = (days) => new Date(Date.now() - days * 86_400_000).toISOString();

/** Two of these never end, and the third is timed as a command. */
const STREAMS = ["/v1/events", "/v1/approvals/queue", "/v1/audit/export"];

/** Values for query parameters that have no list of their own. Each is tried alone. */
const FILTERS = {
  agent: ["clerk", "client"],
  person: ["ops"],
  host: ["nowhere.test"],
  type: ["tool", "freeze"],
  since: [ago(28)],
  until: [ago(1)],
  writes: ["true"],
};

const namesIn = ({ turn, grant, approval }) => ({
  "/v1/agents": "client",
  "/v1/approvals": approval,
  "/v1/credentials": "books",
  "/v1/grants": grant.id,
  "/v1/people": "ops",
  "/v1/policies": "small-charges",
  "/v1/roles": "clerk",
  "/v1/sessions": turn.id,
  "/v1/settings": "vote_ttl",
  "/v1/skills": "books",
  "/v1/tokens": "script",
});

function queriesOf({ parameters = [] }) {
  const valuesOf = ({ name, schema }) => schema.enum ?? (schema.default ? [] : FILTERS[name]) ?? [];
  const each = parameters.filter((parameter) => parameter.in === "query");
  const queries = each.flatMap((one) => valuesOf(one).map((value) => `?${one.name}=${value}`));
  const inHistory = queries.includes("?state=any")
    ? queries.filter((query) => query.startsWith("?agent"))
    : [];
  return ["", ...queries, ...inHistory.map((query) => `${query}&state=any`)];
}

/** Every read in the plane's own OpenAPI document, with each filter, by a name that two planes share. */
export async function readsOf(plane) {
  const { paths } = await plane.api("/v1/openapi.json");
  const reads = new Map();
  for (const [template, { get }] of Object.entries(paths)) {
    if (!get || STREAMS.includes(template) || /^\/v1\/manage\/|^\/metrics/.test(template)) continue;
    const [list] = template.split("/{");
    const name = list === template ? "" : (namesIn(plane)[list] ?? (await firstIn(plane, list)));
    if (name === undefined) continue;
    for (const query of queriesOf(get))
      reads.set(template + query, template.replace(/\{\w+\}/, name) + (name ? "" : query));
  }
  return new Map([...reads].filter(([label]) => !/\}.*\?/.test(label)));
}

const firstIn = async (plane, list) => (await plane.api(`${list}?state=any`)).items[0]?.id;

export async function timed(work, rounds = 1) {
  const times = [];
  for (let round = 0; round < rounds; round += 1) {
    const started = performance.now();
    await work(round);
    times.push(performance.now() - started);
  }
  return median(times);
}

/** The median ms of each read. */
export async function timeReads(plane, rounds) {
  const times = new Map();
  for (const [label, path] of await readsOf(plane))
    times.set(`GET ${label}`, await timed(() => plane.api(path), rounds));
  return times;
}
