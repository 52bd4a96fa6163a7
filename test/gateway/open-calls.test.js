import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { OpenCalls } from "../../src/lib/gateway/open-calls.ts";
import { startPlane } from "../support/plane.js";

test("a call is cut when its check gets no answer, and not when the thread was only busy", async () => {
  const calls = new OpenCalls((await startPlane()).store);
  let checks = 0;
  const check = async () => {
    checks += 1;
    if (checks > 1) return new Promise(() => {});
    await setImmediate();
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000);
    await sleep(1);
  };
  const reason = await new Promise((cut) => calls.add({ check, cut }));
  expect([reason.code, checks]).toEqual(["unavailable", 2]);
});
