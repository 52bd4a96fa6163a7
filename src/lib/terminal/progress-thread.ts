import { parentPort, workerData } from "node:worker_threads";
import { ProgressLine } from "./progress-line.ts";

const TICK_MS = 100;

const line = new ProgressLine(workerData.state);
let { label } = workerData;

parentPort?.on("message", (text) => (label = text));
setInterval(() => line.drawIfDue(label, workerData.columns), TICK_MS);
