import { executionAsyncResource } from "node:async_hooks";
import { setFlagsFromString } from "node:v8";

const kept: object[] = [];

/** Tunes V8 for a long-running server, and returns a function that restores the defaults. */
export function tuneV8(): () => void {
  // V8 lets garbage grow to several times what is live before it collects.
  setFlagsFromString("--heap-growing-percent=40");
  // It takes the calls that are under way for lasting objects, and a full collection then follows every second.
  setFlagsFromString("--no-allocation-site-pretenuring");
  // If a collection finds no tick waiting, V8 forgets their shape, and every later tick is made the slow way.
  process.nextTick(() => kept.push(executionAsyncResource()));
  // A code cache that is saved under other settings would fit no other command.
  return () => setFlagsFromString("--heap-growing-percent=0 --allocation-site-pretenuring");
}
