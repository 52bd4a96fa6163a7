import { hash } from "node:crypto";
import { mkdirSync } from "node:fs";
import { basename } from "node:path";
import type { Home } from "../../client/home.ts";

/** Where Outturn keeps what belongs to one working folder. It is in Outturn's home, so no sandbox sees it. */
export function projectStateFolder(home: Home, folder: string): string {
  const label = basename(folder)
    .replace(/[^\w.-]/g, "_")
    .slice(0, 40);
  const path = home.path("projects", `${label}-${hash("sha256", folder).slice(0, 16)}`);
  mkdirSync(path, { recursive: true, mode: 0o700 });
  return path;
}
