import { createRequire } from "node:module";
import { afterAll, vi } from "vitest";
import { cleanUp } from "./command.js";

// As in cli/main.ts: unbuilt source loads a few slow libraries with `require`, at first use.
globalThis.require = createRequire(import.meta.url);

// Test files share a process, so each must leave it as it found it.
afterAll(async () => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
  await cleanUp();
});
