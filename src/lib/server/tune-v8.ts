import { executionAsyncResource } from "node:async_hooks";
import { setFlagsFromString } from "node:v8";

const kept: object[] = [];

/** Tunes V8 for a long-running server, and returns a function that restores the defaults. */
export function tuneV8(): () => void {
  // V8 lets garbage grow to several times what is live before it collects.
  setFlagsFromString("--heap-growing-percent=40");
  // Otherwise V8 allocates each call in the old generation, and needs a full collection every second.
  setFlagsFromString("--no-allocation-site-pretenuring");
  // Keeping one nextTick object alive keeps its hidden class, so that V8 does not deoptimize nextTick.
  process.nextTick(() => kept.push(executionAsyncResource()));
  // A code cache that is saved under other settings would fit no other command.
  return () => setFlagsFromString("--heap-growing-percent=0 --allocation-site-pretenuring");
}
