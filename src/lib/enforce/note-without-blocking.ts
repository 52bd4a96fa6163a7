import { write } from "node:fs";
import { inert } from "../terminal/safe-text.ts";

/** Node's own writes to a full pipe block the thread, which could then not pause a sandbox for a freeze. */
export const noteWithoutBlocking = (line: string): Promise<void> =>
  new Promise((resolve) => write(2, `${inert(line)}\n`, () => resolve()));
