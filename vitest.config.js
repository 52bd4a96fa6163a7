import { defineConfig } from "vitest/config";

const onPostgres = process.env.OUTTURN_TEST_DATABASE === "postgres";

/** These start no plane, choose their own databases, or test only the command's side. */
const SAME_ON_EITHER = [
  "test/{base,cli,client,crypto,net,package,protocol,redact,skills,terminal,tour}/**",
  "test/files/{credential-import,saved-files}.test.js",
  "test/store/{postgres,starting-together}.test.js",
  "test/enforce/run/{clients,node}.test.js",
];

export default defineConfig({
  test: {
    include: ["test/**/*.test.{js,ts}"],
    exclude: onPostgres ? SAME_ON_EITHER : [],
    globalSetup: ["test/support/postgres.js"],
    setupFiles: ["test/support/setup.js"],
    // Most tests start real planes and commands, and spend their time waiting on them.
    maxWorkers: 3,
    // Node runs the TypeScript itself, which is much quicker than Vite's transform.
    experimental: { viteModuleRunner: false, nodeLoader: false },
    // Each worker then loads and compiles the plane once, and not once for every file.
    isolate: false,
    testTimeout: 90_000,
    hookTimeout: 90_000,
  },
});
