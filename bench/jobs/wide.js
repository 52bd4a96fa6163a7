import { readFileSync } from "node:fs";
import { join } from "node:path";
import { atEnd, ROOT, scratchFolder } from "../../test/support/command.js";
import { hasPostgres, newDatabase, startPostgres } from "../../test/support/postgres.js";
import { timeCommand, timeInputs, timeToolResult } from "../wide/commands.js";
import { grow, sizeFor } from "../wide/grow.js";
import { timeReads } from "../wide/routes.js";
import { furnishedPlane } from "../wide/scene.js";
import { timeWholeRecord } from "../wide/whole-record.js";
import { timeWrites, untimed } from "../wide/writes.js";

/** A route or a command gets a row of its own if the large plane adds this much to it. */
const NOTABLE_MS = { Requests: 10, Commands: 50 };

const ms = (time) => `${time.toFixed(time < 10 ? 1 : 0)} ms`;

const compared = (what, time, other, name) => ({
  what,
  figure: ms(time),
  note: `${(time / other).toFixed(1)}× ${name} (${ms(other)})`,
});

/** Each list, and each command that does more than call a route and draw its reply. */
async function timeCommands(plane) {
  const { commands } = JSON.parse(readFileSync(join(ROOT, "oclif.manifest.json"), "utf8"));
  const lists = Object.values(commands)
    .filter(
      ({ id, args }) => /[: ]list$/.test(id) && !Object.values(args ?? {}).some(({ required }) => required),
    )
    .map(({ id }) => id.replaceAll(":", " "));
  const others = [
    "status",
    "doctor",
    "grants review",
    "usage",
    "policies replay small-charges",
    "plane stop",
    "plane start",
  ];
  const times = new Map();
  for (const line of [...lists, ...others])
    times.set(`outturn ${line}`, await timeCommand(plane, line.split(" ")));
  const folder = join(scratchFolder(), "config");
  times.set("outturn export", await timeCommand(plane, ["export", "--out", folder]));
  for (const flag of ["--check", "--dry-run"])
    times.set(`outturn apply ${flag}`, await timeCommand(plane, ["apply", folder, flag]));
  return times;
}

const timeRoutes = async (plane, rounds) =>
  new Map([...(await timeWrites(plane, rounds)), ...(await timeReads(plane, rounds))]);

/** How many are about as quick as on a new plane, and a row for each of the rest. */
function slowerRows(what, times, onNew) {
  const slower = [...times].filter(([label, time]) => time - onNew.get(label) > NOTABLE_MS[what]);
  return [
    {
      what: `${what} within ${NOTABLE_MS[what]} ms of a new plane's`,
      figure: `${times.size - slower.length} of ${times.size}`,
    },
    ...slower.map(([label, time]) => compared(label.slice(0, 50), time, onNew.get(label), "a new plane")),
  ];
}

async function rowsOn(name, emptyDatabase, options) {
  const plane = await furnishedPlane(await emptyDatabase());
  const [rounds, size] = [options.quick ? 3 : 5, sizeFor(options)];
  const [newRoutes, newCommands] = [await timeRoutes(plane, rounds), await timeCommands(plane)];
  await grow(plane, size);

  const [routes, commands] = [await timeRoutes(plane, rounds), await timeCommands(plane)];
  const [tenth, full] = [await timeInputs(plane, 0.1), await timeInputs(plane, 1)];
  const toolResult = await timeToolResult(plane, [1, 0.1]);
  const wholeRecord = await timeWholeRecord(plane, await emptyDatabase());
  return [
    { what: `On ${name}, with ${size.entries.toLocaleString("en")} entries`, figure: "" },
    ...slowerRows("Requests", routes, newRoutes),
    ...(await untimed([...routes.keys()])).map(([what, note]) => ({ what, figure: "not timed", note })),
    ...slowerRows("Commands", commands, newCommands),
    ...[...wholeRecord].map(([what, time]) => ({
      what,
      figure: ms(time),
      note: `${Math.round((1000 * size.entries) / time).toLocaleString("en")} entries a second`,
    })),
    ...[...full].map(([label, time]) => compared(label, time, tenth.get(label), "a tenth of it")),
    compared("mcp proxy, a structured result of 5 MiB", ...toolResult, "a tenth of it"),
  ];
}

/** Every route and signed change and the heavier commands, on a new plane and a large one, and with large inputs. */
export default async function wide(options) {
  const rows = await rowsOn("SQLite", () => undefined, options);
  if (!hasPostgres)
    return [...rows, { what: "On PostgreSQL", figure: "skipped", note: "it is not installed" }];
  const server = await startPostgres();
  atEnd(server.remove);
  return [...rows, ...(await rowsOn("PostgreSQL", () => newDatabase(server.url), options))];
}
