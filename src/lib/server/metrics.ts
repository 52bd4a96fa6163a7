import type { Server } from "node:http";
import { LRUCache } from "lru-cache";
import { Counter, Gauge, Histogram, Registry } from "prom-client";
import { SECOND } from "../base/time.ts";
import type { Role } from "../files/plane-config.ts";
import { headOf } from "../plane/features/audit/entries.ts";
import type { Plane } from "../plane/plane.ts";
import { workspaceReaders } from "../plane/routing/access.ts";
import { type Access, anyone, type Route, routesOf, tokensFor } from "../plane/routing/route.ts";
import { activeFreezes } from "../plane/state/frozen.ts";
import { operationsApi } from "../protocol/api/status.ts";
import { StorageError } from "../store/backend.ts";

/**
 * Who may read the metrics. They matter most when the database is away and no token can be looked up, so one
 * that was admitted at its last scrape goes on seeing them.
 */
function scrapers(): Access<unknown> {
  const admitted = new LRUCache<string, true>({ max: 100 });
  return tokensFor("outturn:api", async (reader, { jti }, request) => {
    try {
      await workspaceReaders.authenticate(reader, request);
      admitted.set(jti, true);
    } catch (error) {
      if (!(error instanceof StorageError)) admitted.delete(jti);
      if (!admitted.has(jti)) throw error;
    }
  });
}

/** The Prometheus metrics. No label holds a name, a host or a path. */
export class Metrics {
  readonly #registry = new Registry();
  readonly #durations = new Histogram({
    name: "outturn_request_duration_seconds",
    help: "From a request's arrival to the end of its reply",
    labelNames: ["role", "status"],
    buckets: [0.002, 0.01, 0.05, 0.1, 0.5, 2, 10],
    registers: [this.#registry],
  });

  constructor({ store, damage, refusals, limits, ports }: Plane) {
    const registers = [this.#registry];
    const gauge = (name: string, help: string, read: () => number | Promise<number>) =>
      new Gauge({
        name,
        help,
        registers,
        async collect() {
          // A scrape must work when the database does not.
          this.set(await Promise.resolve(read()).catch(() => Number.NaN));
        },
      });
    const storageUp = () =>
      store
        .write(async () => {})
        .then(() => damage.requireNoneKnown())
        .then(
          () => 1,
          () => 0,
        );
    gauge("outturn_storage_up", "Whether the database can be locked and shows no damage", storageUp);
    gauge("outturn_storage_free_bytes", "Free space left for the database", () => store.reserve.free);
    gauge(
      "outturn_storage_reserve_bytes",
      "The free space below which agents are refused",
      () => store.reserve.bytes,
    );
    gauge("outturn_writes_waiting", "Requests that wait for the write lock", () => store.waiting);
    gauge("outturn_freezes_active", "Active freezes", async () => (await activeFreezes(store.reader())).size);
    gauge(
      "outturn_freezes_unstored",
      "Freezes that this instance enforces but has not stored yet",
      () => store.unstored.length,
    );
    gauge(
      "outturn_audit_entries",
      "Entries in the audit log",
      async () => (await headOf(store.reader())).seq,
    );
    gauge("process_resident_memory_bytes", "Resident memory", () => process.memoryUsage.rss());
    gauge("process_start_time_seconds", "When this instance started", () => performance.timeOrigin / SECOND);
    const counter = (name: string, help: string, label: string, totals: Map<string, number>) =>
      new Counter({
        name,
        help,
        labelNames: [label],
        registers,
        collect() {
          this.reset();
          for (const [value, count] of totals) this.inc({ [label]: value }, count);
        },
      });
    counter("outturn_refusals_total", "Refusals of authenticated callers", "code", refusals.totals);
    counter("outturn_limits_reached_total", "What a limit refused, delayed or cut", "limit", limits.totals);
    const portGauge = (name: string, help: string, field: "open" | "max") =>
      new Gauge({
        name,
        help,
        labelNames: ["role"],
        registers,
        collect() {
          for (const [role, port] of Object.entries(ports)) this.set({ role }, port[field]);
        },
      });
    portGauge("outturn_connections_open", "Open connections to a port", "open");
    portGauge("outturn_connections_max", "The most connections that a port keeps", "max");
  }

  timeRequests(server: Server, role: Role): void {
    server.prependListener("request", (_request, response) => {
      const began = performance.now();
      response.on("finish", () =>
        this.#durations.observe({ role, status: response.statusCode }, (performance.now() - began) / SECOND),
      );
    });
  }

  route({ isPublic }: { isPublic: boolean }): Route {
    const access: Access<unknown> = isPublic ? scrapers() : anyone;
    return routesOf(operationsApi).reads("GET /metrics", access, async () => {
      const text = await this.#registry.metrics();
      return async function* () {
        yield text;
      };
    });
  }
}
