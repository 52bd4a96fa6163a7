import { globSync, readFileSync } from "node:fs";
import { defineConfig } from "vitest/config";

const onPostgres = process.env.OUTTURN_TEST_DATABASE === "postgres";

/** These start no plane, choose their own databases, or test only the command's side. */
const SAME_ON_EITHER = [
  "test/{base,cli,client,crypto,net,package,protocol,redact,skills,terminal,tour}/**",
  "test/files/{credential-import,saved-files}.test.js",
  "test/store/{allows,postgres,postgres-*,starting-together}.test.js",
  "test/enforce/run/{clients,differential,node}.test.js",
];

const files = globSync("test/**/*.test.js", {
  exclude: ["test/agents/**", ...(onPostgres ? SAME_ON_EITHER : [])],
});

/** Ids never go back in time within a process, so a file that moves the clock gets a process of its own. */
const movesClock = (file) => /useFakeTimers|\blater\(/.test(readFileSync(file, "utf8"));

export default defineConfig({
  test: {
    globalSetup: ["test/support/postgres.js"],
    setupFiles: ["test/support/setup.js"],
    // Most tests start real planes and commands, and spend part of their time waiting on them.
    maxWorkers: 4,
    // Node runs the TypeScript itself, which is quicker than Vite's transform.
    experimental: { viteModuleRunner: false, nodeLoader: false },
    testTimeout: 90_000,
    hookTimeout: 90_000,
    projects: [
      // Each worker loads and compiles the plane once, and not once for every file.
      {
        extends: true,
        test: { name: "shared", isolate: false, include: files.filter((file) => !movesClock(file)) },
      },
      { extends: true, test: { name: "isolated", include: files.filter(movesClock) } },
    ],
  },
});
