import { parentPort } from "node:worker_threads";
import { perform } from "./tasks.ts";

parentPort?.on("message", (task) => parentPort?.postMessage(perform(task)));
