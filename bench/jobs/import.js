import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { ageSealer } from "../peers/age.js";
import { costRow } from "../rows.js";
import { benchPlane, median } from "../support.js";

export const COUNT = 1000;

/** Seals new secrets, and then the same again. Gives them, with the ms of each run. */
export async function importSecrets({ home, json }, round) {
  const variables = Array.from({ length: COUNT }, (_, index) => `KEY_${round}_${index}`);
  const write = (file, lineOf) => writeFileSync(join(home, file), variables.map(lineOf).join("\n"));
  const secrets = variables.map(() => randomBytes(24).toString("hex"));
  write(".env", (name, index) => `${name}=${secrets[index]}`);
  write("bindings.yaml", (name) => `${name}: {hosts: [api.example.com], prefix: "Bearer ", revision: 1}`);
  const times = {};
  for (const status of ["created", "unchanged"]) {
    const started = performance.now();
    const result = await json(["credentials", "import", ".env", "--bindings", "bindings.yaml"]);
    times[status] = performance.now() - started;
    if (result[status] !== COUNT) throw new Error(`${result[status]} were ${status}, of ${COUNT}`);
  }
  return { secrets, ...times };
}

export default async function sealing(options) {
  const plane = await benchPlane();
  const [age, theirs] = [ageSealer(options), []];
  const times = { created: [], unchanged: [] };
  for (let round = 0; round < (options.quick ? 1 : 5); round += 1) {
    const { secrets, ...taken } = await importSecrets(plane, round);
    for (const status of Object.keys(times)) times[status].push(taken[status]);
    if (age) theirs.push(age.time(secrets));
  }
  return [
    costRow(`Sealing ${COUNT.toLocaleString("en")} secrets in one command`, median(times.created) / COUNT, {
      unit: "ms each",
      digits: 2,
      note: `start to committed; a re-run takes ${median(times.unchanged).toFixed(0)} ms in all`,
      peer: age && `${age.name}, a process each`,
      theirs: median(theirs) / COUNT,
      atMost: 0.25,
    }),
  ];
}
