import type { Reader } from "../../store/transaction.ts";

/** How far the plane's clock has ever gone back, in all. */
export const totalSetBack = (reader: Reader): Promise<number> =>
  reader.cached("clock steps", async () => {
    const steps = await reader.db.selectFrom("clock_steps").selectAll().execute();
    return steps.reduce((sum, { reached, back_to }) => sum + reached - back_to, 0);
  });
