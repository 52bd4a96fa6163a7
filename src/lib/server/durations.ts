import type { Server } from "node:http";
import type { Role } from "../files/plane-config.ts";
import { SECOND } from "../protocol/time.ts";

const NAME = "outturn_request_duration_seconds";
const BOUNDS = [0.002, 0.01, 0.05, 0.1, 0.5, 2, 10, Number.POSITIVE_INFINITY];

interface Series {
  sum: number;
  /** How many took no longer than each bound. */
  counts: number[];
}

/** A Prometheus histogram by role and status. prom-client's takes a twentieth of a gateway call. */
export class Durations {
  readonly #byRole = new Map<Role, Map<number, Series>>();

  watch(server: Server, role: Role): void {
    const byStatus = new Map<number, Series>();
    this.#byRole.set(role, byStatus);
    server.prependListener("request", (_request, response) => {
      const began = performance.now();
      response.on("finish", () =>
        observe(byStatus, response.statusCode, (performance.now() - began) / SECOND),
      );
    });
  }

  *lines(): Generator<string> {
    yield `# HELP ${NAME} From a request's arrival to the end of its reply`;
    yield `# TYPE ${NAME} histogram`;
    for (const [role, byStatus] of this.#byRole) {
      for (const [status, { sum, counts }] of byStatus) {
        const labels = `role="${role}",status="${status}"`;
        for (const [index, bound] of BOUNDS.entries())
          yield `${NAME}_bucket{le="${Number.isFinite(bound) ? bound : "+Inf"}",${labels}} ${counts[index]}`;
        yield `${NAME}_sum{${labels}} ${sum}`;
        yield `${NAME}_count{${labels}} ${counts.at(-1)}`;
      }
    }
  }
}

function observe(byStatus: Map<number, Series>, status: number, seconds: number): void {
  const series = byStatus.get(status) ?? { sum: 0, counts: BOUNDS.map(() => 0) };
  byStatus.set(status, series);
  series.sum += seconds;
  series.counts = series.counts.map((count, index) => count + Number(seconds <= (BOUNDS[index] ?? 0)));
}
