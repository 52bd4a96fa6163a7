// Checks tables in a thread, because SQLite's check cannot be paused and a freeze must not wait for it.
import { workerData } from "node:worker_threads";
import Database from "better-sqlite3";

const { file, tables } = workerData as { file: string; tables: string[] };

// A connection of its own, so that no page comes from a cache.
const database = new Database(file, { readonly: true });
try {
  database.pragma("cache_size = -2048");
  for (const table of tables) {
    // Comparing the audit log with its indexes would take minutes.
    const verdict = database.pragma(`${table === "audit" ? "quick" : "integrity"}_check("${table}")`, {
      simple: true,
    });
    if (verdict !== "ok") throw Object.assign(new Error(String(verdict)), { code: "SQLITE_CORRUPT" });
  }
} catch (error) {
  // Only a plain Error keeps its code on the way out of a thread.
  const { message, code } = error as Error & { code?: string };
  throw Object.assign(new Error(message), { code });
} finally {
  database.close();
}
