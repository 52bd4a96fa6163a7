import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { programPath } from "../files/programs.ts";

export async function checkInThread(file: string, tables: string[]): Promise<void> {
  const thread = new Worker(programPath("sqlite-check"), { workerData: { file, tables }, execArgv: [] });
  await once(thread, "exit");
}
