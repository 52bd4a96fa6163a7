// Does one job, which comes on standard input, and writes its result to standard output.
// A byte on descriptor 3 says that it has finished with the working folder.
import { writeSync } from "node:fs";
import { buffer } from "node:stream/consumers";
import { deserialize, serialize } from "node:v8";
import { messageOf } from "../../../base/errors.ts";
import { JOBS, type Jobs } from "./jobs.ts";

async function main(): Promise<void> {
  const [job, request] = deserialize(await buffer(process.stdin)) as [keyof Jobs, never];
  process.stdout.write(serialize(await JOBS[job](request, () => writeSync(3, "."))));
}

main().catch((error) => process.stderr.write(messageOf(error), () => process.exit(1)));
