import { Refusal } from "../../base/errors.ts";
import { openEngine } from "./engine.ts";

/** Why no sandbox can be made here, with the cure. Undefined if one can. */
export const whyNoSandbox = (): Promise<string | undefined> =>
  // An engine writes to its folder only when it starts a command.
  openEngine("").then(
    () => undefined,
    (error) => (error instanceof Refusal ? error.message : Promise.reject(error)),
  );
