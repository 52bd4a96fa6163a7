import { hasPostgres, startPostgres } from "./postgres.js";

/** One PostgreSQL for every scene that does not stop it. */
export async function setup() {
  if (process.platform !== "linux" || !hasPostgres) throw new Error("The soak needs Linux and PostgreSQL.");
  const server = await startPostgres();
  process.env.OUTTURN_TEST_SERVER = server.url;
  return server.remove;
}
