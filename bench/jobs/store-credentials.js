import { v7 as uuid } from "uuid";
import { startVault } from "../peers/vault.js";
import { raceRow } from "../rows.js";
import { benchPlane } from "../support.js";

const SECRET = "x".repeat(48);

const newIds = (count) => Array.from({ length: count }, () => uuid());

export async function storing({ url, pid, json, recorded }) {
  // Sealing is the operator's work and the API cannot open a seal, so one serves for every new id.
  const model = await json(["credentials", "seal", "model", "--host", "api.example.com", "--offline"], {
    input: SECRET,
  });
  const binding = atob(model.binding);
  return {
    pid,
    recorded,
    url: `${url}/v1/credentials`,
    headers: { authorization: `Bearer ${(await json(["token"])).token}` },
    fresh: (count) =>
      newIds(count).map((id) =>
        JSON.stringify({ ...model, id, name: id, binding: btoa(binding.replace(model.id, id)) }),
      ),
    right: '"state":"active"',
  };
}

export default async function storeCredentials(options) {
  const plane = await storing(await benchPlane());
  const vault = await startVault(options);
  const peer = vault && {
    ...vault,
    url: `${vault.url}/v1/kv/`,
    fresh: (count) => newIds(count).map((id) => `${id}\t${JSON.stringify({ value: SECRET })}`),
    right: "",
  };
  return [await raceRow("Storing a sealed credential", plane, peer, { ...options, atLeast: 4 })];
}
