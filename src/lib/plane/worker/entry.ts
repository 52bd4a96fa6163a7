import { parentPort } from "node:worker_threads";
import { replyTo } from "./tasks.ts";

parentPort?.on("message", (task) => parentPort?.postMessage(replyTo(task)));
