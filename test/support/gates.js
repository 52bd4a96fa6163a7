import { eventually } from "./command.js";

const page = (frontMatter) => `---\n${frontMatter.trim()}\n---\nProse.\n`;

/** A skill whose operations can each be reached by HTTP and as a tool named `NAME_…`. */
export const booksSkill = (name, host) => ({
  "SKILL.md": page(`name: ${name}\nhosts: [${host}]\ntools: ["${name}_*"]`),
  "search.md": page(`operation: search\nread: [POST /search, tool ${name}_search]`),
  "charge.md": page(`
operation: create_charge
target: customer
approval:
  requires: charge
  matches: [POST /charges, tool ${name}_charge]
  binds: [customer, amount]
  numbers: [amount]
  free: [idempotency_key, meta.trace]
  risk: medium`),
  "refund.md": page(`
operation: create_refund
target: order_id
approval:
  requires: refund
  matches: ["POST /orders/{order_id}/refunds", tool ${name}_refund]
  binds: [order_id, amount, "tags[]"]
  covers: order
  identified_by: order_id`),
  "note.md": page(`
operation: add_note
reversible: true
approval:
  requires: note
  matches: [POST /notes, tool ${name}_note]
  risk: low`),
  "export.md": page("operation: export_all\napproval:\n  requires: export\n  matches: GET /export"),
});

/** A service of `plane.addService`, governed by `booksSkill` with its writes on. */
export async function addGatedService(plane, { writes = true, ...options } = {}) {
  const service = await plane.addService(options);
  const skill = service.host.replace(/\.test$/, "");
  const files = booksSkill(skill, service.host);
  await plane.ops.change(
    "skill.publish",
    { files, turn_writes_on: writes },
    { workspace: options.workspace },
  );
  return Object.assign(service, {
    skill,
    files,
    post: (path, body, more) => service.call(path, { method: "POST", body, ...more }),

    /** `POST /turn/check` for the tool `SKILL_name`. Arguments given as text are sent as they are. */
    tool: (name, given = {}, more) =>
      plane.gateway("/turn/check", {
        method: "POST",
        token: service.turn.turn_token,
        body: `{"tool":${JSON.stringify(`${skill}_${name}`)},"arguments":${typeof given === "string" ? given : JSON.stringify(given)}}`,
        ...more,
      }),
  });
}

/** The id of the request that a call was refused with. */
export async function asked(call) {
  const reply = await call;
  if (reply.status !== 428) throw new Error(`The call did not ask: ${reply.status} ${reply.text}`);
  return reply.json.approval;
}

export const showRequest = (person, id, query) =>
  person.call("GET /v1/approvals/{id}", { params: { id }, query });

/** The request's card, as the person sees it. */
export const cardOf = async (person, id) => (await person.run(["approvals", "show", id])).stdout;

export async function approve(person, id, extend) {
  const decision = await person.decision(await showRequest(person, id, { extend }), "approve");
  return person.call("POST /v1/approvals/{id}/approve", { params: { id }, body: { ...decision, extend } });
}

export const deny = (person, id, reason) =>
  person.call("POST /v1/approvals/{id}/deny", { params: { id }, body: { reason } });

export const waitingFrom = async (person, { agent }) =>
  (await person.call("GET /v1/approvals", { query: { agent: agent.name } })).items;

/** The newest request of a service's agent, once there is one. */
export const firstWaiting = (person, service) =>
  eventually(
    async () => (await waitingFrom(person, service))[0] ?? Promise.reject(new Error("Nothing waits")),
  );
