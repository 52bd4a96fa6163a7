import { findPackageJSON } from "node:module";
import { join } from "node:path";

/** False where Node runs the TypeScript source as it is. */
export const IS_BUILT = !import.meta.url.endsWith(".ts");

/** The built code is all in `dist/`, whichever folder its source is in. */
export const PACKAGE_ROOT = join(
  IS_BUILT ? import.meta.dirname : (findPackageJSON(import.meta.url) as string),
  "..",
);

export const MAIN_SOURCE = "src/lib/cli/main.ts";

/** What to hand to Node to run `outturn` again. */
export const ENTRY_POINT = join(PACKAGE_ROOT, IS_BUILT ? "bin/run.js" : MAIN_SOURCE);
