import { existsSync } from "node:fs";
import { Refusal } from "../../base/errors.ts";
import type { JsonObject } from "../../base/json-values.ts";
import type { Home } from "../../client/home.ts";
import type { HookFindings } from "../../protocol/api/tool-checks.ts";
import { type KnownTool, knownTool } from "../../skills/known-tools.ts";
import { programNamedByGit } from "./git-settings.ts";
import { Project } from "./project.ts";
import { type Denial, type PathUse, ProtectedPaths, realPathOf } from "./protected-paths.ts";
import { pathsOfToolCall } from "./tool-paths.ts";

const MAX_CAUTION_LENGTH = 1000;

interface CallToInspect {
  tool: string;
  input: JsonObject;
  cwd: string;
  project: string;
}

function cautionFor({ does }: KnownTool, uses: PathUse[], project: Project): string | undefined {
  if (does === "plan" || does === "fetch") return undefined;
  // Many words of a command only look like paths.
  const outside = uses
    .flatMap((use) => project.placesOutside(use))
    .find((path) => does !== "run" || (path !== "/dev/null" && existsSync(path)));
  if (outside) return `It names ${outside}, which is outside the project ${project.folder}.`;
  for (const folder of new Set(uses.filter(({ path }) => path === "git").map(({ cwd }) => cwd))) {
    const setting = does === "run" && programNamedByGit(folder);
    if (setting) return `Git may run a program that this repository names: ${setting}`;
  }
  return undefined;
}

async function inspect(home: Home, call: CallToInspect, folder: string) {
  const uses = await pathsOfToolCall(call.tool, call.input, call.cwd);
  const protectedPaths = new ProtectedPaths(home);
  for (const use of uses) {
    const denial = protectedPaths.denialOf(use);
    if (denial) return { findings: { folder }, denial };
  }
  const known = knownTool(call.tool);
  if (!known) return { findings: { folder } };
  const project = new Project(call.project);
  const caution = cautionFor(known, uses, project)?.slice(0, MAX_CAUTION_LENGTH);
  if (caution) return { findings: { folder, caution: caution.toWellFormed().replaceAll("\0", "\\0") } };
  const isOrdinaryEdit = known.does === "edit" && project.holdsAsOrdinaryFiles(uses);
  return { findings: { folder, ...(isOrdinaryEdit && { project: project.folder }) } };
}

/** What only this machine can tell about a call. The plane decides whether it matters in this session. */
export async function inspectToolCall(
  home: Home,
  call: CallToInspect,
): Promise<{ findings: HookFindings; denial?: Denial }> {
  try {
    return await inspect(home, call, realPathOf(call.cwd, "."));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { findings: { folder: call.cwd }, denial: { path: call.cwd, reason: error.message } };
  }
}
