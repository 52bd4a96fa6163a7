// The program that finishes a run whose own process was killed. The next run prints its report.
import { finishAbandoned } from "./runs.ts";

void finishAbandoned(process.argv[2] ?? "");
