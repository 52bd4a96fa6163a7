import { request } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { CONFIG_FILE, LOOPBACK, readPlaneConfig, urlsOf } from "../../src/lib/files/plane-config.ts";
import { writePrivateJson } from "../../src/lib/files/private-files.ts";
import { createPlane, prepareConfig } from "../../src/lib/host/create-plane.ts";
import { PostgresUrl } from "../../src/lib/net/postgres-url.ts";
import { servePlane } from "../../src/lib/server/serve.ts";
import { atEnd, scratchFolder } from "./command.js";
import { Person } from "./person.js";
import { freePort, newDatabase, onPostgres } from "./postgres.js";

/** One request, with its path sent exactly as written. An object body goes as JSON. */
export function http(origin, path, { method = "GET", token, headers, body } = {}) {
  const isJson = body !== undefined && typeof body !== "string" && !Buffer.isBuffer(body);
  const sent = {
    ...(token && { authorization: `Bearer ${token}` }),
    ...(isJson && { "content-type": "application/json" }),
    ...headers,
  };
  return new Promise((resolve, reject) => {
    const outgoing = request(origin, { method, path, headers: sent, agent: false }, (reply) =>
      buffer(reply).then(
        (bytes) =>
          resolve({
            status: reply.statusCode,
            headers: reply.headers,
            bytes,
            text: bytes.toString(),
            get json() {
              return JSON.parse(bytes.toString());
            },
          }),
        reject,
      ),
    );
    // A refusal can come before the whole body is sent, and the rest may then fail with nobody waiting.
    outgoing.on("socket", (socket) => socket.on("error", () => {}));
    outgoing.on("error", reject).end(isJson ? JSON.stringify(body) : body);
  });
}

/** The code that a call is refused with, or "allowed". */
export const codeOf = (call) =>
  call.then(
    (reply) => (reply?.status >= 400 ? reply.json.code : "allowed"),
    (error) => error.code ?? Promise.reject(error),
  );

/**
 * A real plane on loopback, founded by `ops`, who is logged in. It is served from this process, so
 * `vi.useFakeTimers({toFake: ["Date"]})` moves its clock. `config` adds to its plane.json, and the other
 * options go to `servePlane`. `database` is a PostgreSQL URL, or null for SQLite whatever the run.
 * Many tests visit the future and come back, so only with `watchesClock` does it take that for a clock set back.
 */
export async function startPlane({ config: wanted, database, watchesClock, ...options } = {}) {
  if (database === undefined && onPostgres) database = await newDatabase(process.env.OUTTURN_TEST_SERVER);
  const data = join(scratchFolder(), "plane");
  const ops = await Person.create("ops");
  const ports = { port: await freePort(), gateway_port: await freePort() };
  const config = await prepareConfig(data, { listen: LOOPBACK, ...ports, ...wanted });
  const founded = await createPlane(
    data,
    config,
    { name: ops.name, key: ops.key.line },
    database ? new PostgresUrl(database) : undefined,
  );
  const { url, gateway_url } = urlsOf(config);
  const lifters = [];
  let serving;

  const plane = {
    ...founded,
    data,
    database,
    url,
    gatewayUrl: gateway_url,
    fingerprint: founded.planeKey.fingerprint,
    ops,

    async start() {
      serving = await servePlane(data, { roles: ["api", "gateway"], ...options });
      if (!watchesClock) serving.plane.store.clock.watch(0, undefined);
    },

    async stop() {
      await serving?.close();
      serving = undefined;
    },

    /** Restarts it with these changes to its plane.json. */
    async reconfigure(changes) {
      await plane.stop();
      writePrivateJson(join(data, CONFIG_FILE), { ...readPlaneConfig(data), ...changes });
      await plane.start();
    },

    /** For tests that tamper with what is stored, or look for what must not be. */
    get store() {
      return serving.plane.store;
    },

    /** Adds someone and logs them in. The lifters so far sign too, where the quorum is needed. */
    async addPerson(name, roles, { workspace } = {}) {
      const person = await Person.create(name);
      await ops.change(
        "person.add",
        { name, key: person.key.line, roles },
        { workspace, cosigners: lifters },
      );
      if (roles.includes("lifter")) lifters.push(person);
      return person.logIn(plane);
    },

    /** Adds an agent, and gives it with its `key`. */
    async addAgent(name, { scopes = [], workspace, by = ops } = {}) {
      const { key, ...agent } = await by.change("agent.add", { name, scopes }, { workspace });
      return { ...agent, key: key.agent_key };
    },

    async startTurn(agent, body) {
      const reply = await plane.gateway("/sessions", { method: "POST", token: agent.key, body });
      if (reply.status !== 201) throw Object.assign(new Error(reply.text), { code: reply.json.code });
      return reply.json;
    },

    startManagementTurn: (person = ops, options) =>
      person.call("POST /v1/sessions", { body: { agent: "admin" }, ...options }),

    api: (path, options) => http(url, path, options),

    gateway: (path, options) => http(gateway_url, path, options),

    /** A call under the manage prefix, through the gateway. */
    manage: (turn, path, options) =>
      plane.gateway(`/to/outturn-manage/v1/manage/${path}`, { token: turn.turn_token, ...options }),
  };
  await plane.start();
  atEnd(plane.stop);
  await ops.logIn(plane);
  return plane;
}
