import { accessSync, constants, statSync } from "node:fs";
import { delimiter, isAbsolute, join, resolve } from "node:path";
import { isWithin } from "./mounts.ts";

export function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

export const foldersOnPath = (): string[] => (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);

/** The files that a command's name could stand for. */
export const candidatesFor = (name: string, path = process.env.PATH ?? ""): string[] =>
  name.includes("/") ? [resolve(name)] : path.split(delimiter).map((folder) => resolve(folder, name));

/**
 * Finds a program that runs outside the sandbox. An agent could plant one in a project's folder, and `npx`
 * puts such folders first on PATH, so the system's come first and a project's are left out.
 */
export function findSystemProgram(name: string): string | undefined {
  const others = foldersOnPath().filter(
    (folder) => !isWithin(folder, process.cwd()) && !folder.includes("node_modules"),
  );
  return ["/usr/bin", "/bin", ...others].map((folder) => join(folder, name)).find(isProgram);
}
