import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./command.js";

export const read = (path) => readFileSync(join(ROOT, path), "utf8");

/** Every page of the manual, by its path from the root. */
export const PAGES = [
  ...readdirSync(ROOT),
  ...readdirSync(join(ROOT, "docs"), { recursive: true }).map((path) => `docs/${path}`),
].filter((path) => path.endsWith(".md"));

export const FENCED = /^ *```(\w*)\n(.*?)^ *```$/gms;

/** The lines of a shell block, with continued lines joined. */
export const linesOf = (block) =>
  block
    .replace(/\\\n\s*/g, "")
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
