import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/agents/*.test.js"],
    env: { OUTTURN_TEST_DATABASE: "sqlite" },
    setupFiles: ["test/support/setup.js"],
    experimental: { viteModuleRunner: false, nodeLoader: false },
    maxWorkers: 2,
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
