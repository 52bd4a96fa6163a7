import { afterAll, vi } from "vitest";
import { cleanUp } from "./command.js";

// Test files share a process, so each must leave it as it found it.
afterAll(async () => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
  await cleanUp();
});
