import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/soak/*.soak.js"],
    env: { OUTTURN_TEST_DATABASE: "sqlite" },
    globalSetup: ["test/support/soak-postgres.js"],
    setupFiles: ["test/support/setup.js"],
    disableConsoleIntercept: true,
    isolate: false,
    maxWorkers: 3,
    testTimeout: 1_800_000,
    hookTimeout: 90_000,
  },
});
