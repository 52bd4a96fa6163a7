import type * as z from "zod";
import { Refusal } from "../base/errors.ts";
import { formatBytes } from "../base/limits.ts";
import { checkOperation, checkReach, type ReportProblem } from "./consistency.ts";
import { type Report, readFrontMatter, type SplitFile, splitFile } from "./front-matter.ts";
import { checkProse, strayKeyProblem } from "./near-misses.ts";
import { normalizeSkillFiles } from "./normalize.ts";
import { governsTool } from "./overlap.ts";
import { inert, Problems, quote } from "./problems.ts";
import { CREDENTIAL_KEYS, GATE_KEYS, OPERATION_KEYS, operationSchema, skillSchema } from "./schemas.ts";
import { type Operation, SKILL_FILE, type Skill, type SkillFiles } from "./skill.ts";

// YAML is slow to parse, and an agent can send a skill.
const MAX_TOTAL_FRONT_MATTER = 2 * 1024 * 1024;
const MAX_KEYS = 32;

type Header = Omit<Skill, "operations">;

interface Page {
  values: Record<string, unknown>;
  complain: ReportProblem;
}

/** What the plane enforces for these files. Throws `invalid_input` with every problem found. */
export function parseSkill(files: SkillFiles): Skill {
  const split = splitAll(normalizeSkillFiles(files));
  const problems = new Problems();
  const header = readHeader(split.get(SKILL_FILE), problems);
  split.delete(SKILL_FILE);

  const operations = new Map<string, Operation>();
  for (const [file, parts] of split) {
    const page = readPage(file, parts, problems);
    const operation = page && readOperation(file, page);
    if (!page || !operation) continue;
    checkOperation(operation, page.complain);
    if (header) checkReach(operation, header, page.complain);
    const twin = operations.get(operation.name);
    if (twin) page.complain(["operation"], `${operation.name} is also in ${twin.file}; rename one`);
    else operations.set(operation.name, operation);
  }
  if (!header || problems.count > 0) throw problems.refusal();
  return { ...header, operations: [...operations.values()] };
}

function splitAll(files: SkillFiles): Map<string, SplitFile> {
  const split = new Map(Object.entries(files).map(([file, text]) => [file, splitFile(text)]));
  const size = [...split.values()].reduce((sum, { yaml }) => sum + (yaml?.length ?? 0), 0);
  if (size <= MAX_TOTAL_FRONT_MATTER) return split;
  throw new Refusal(
    "too_large",
    `The skill's front matter is over the limit of ${formatBytes(MAX_TOTAL_FRONT_MATTER)} in all. Move text into the prose.`,
  );
}

function readPage(file: string, parts: SplitFile, problems: Problems): Page | undefined {
  const report: Report = (line, message) => problems.add(file, line, message);
  if (parts.unclosed) {
    report(1, "the front matter is never closed; end it with a line that holds only ---");
    return undefined;
  }
  checkProse(parts, report);
  const frontMatter = readFrontMatter(parts, report);
  if (!frontMatter) return undefined;
  if (Object.keys(frontMatter.values).length > MAX_KEYS) {
    report(1, `the front matter has over ${MAX_KEYS} keys; put your own under metadata`);
    return undefined;
  }
  const complain: ReportProblem = (path, message) => {
    const key = path.filter((step) => typeof step === "string").join(".");
    report(problems.isFull ? 0 : frontMatter.lineOf(path), `${inert(key, 80)} ${message}`);
  };
  for (const [key, value] of Object.entries(frontMatter.values)) {
    const problem = strayKeyProblem(key, value, file === SKILL_FILE);
    if (problem !== undefined) complain([key], problem);
  }
  return { values: frontMatter.values, complain };
}

function validate<Output>(schema: z.ZodType<Output>, { values, complain }: Page): Output | undefined {
  const result = schema.safeParse(values);
  for (const issue of result.error?.issues ?? []) {
    if (issue.code !== "unrecognized_keys") {
      complain(issue.path, issue.message);
      continue;
    }
    const known = (issue.path[0] === "approval" ? GATE_KEYS : CREDENTIAL_KEYS).join(", ");
    for (const key of issue.keys) complain([...issue.path, key], `is not a known key; use one of ${known}`);
  }
  return result.data;
}

function readHeader(parts: SplitFile | undefined, problems: Problems): Header | undefined {
  if (parts === undefined) {
    problems.add(SKILL_FILE, 1, "the file is missing; add it, with name and hosts or tools as front matter");
    return undefined;
  }
  const page = readPage(SKILL_FILE, parts, problems);
  const header = page && validate(skillSchema, page);
  if (!page || !header) return undefined;
  for (const tool of header.shell_tools.filter((name) => !governsTool(header, name))) {
    page.complain(["shell_tools"], `${quote(tool)} is outside the skill; add it to tools`);
  }
  return {
    ...header,
    shell_tools: header.shell_tools.length > 0 ? header.shell_tools : evidentShellTools(header.tools),
    credential: header.credential ?? null,
  };
}

/** Not every tool: one that ignores `command` would pass as a read whenever an agent added it. */
function evidentShellTools(tools: string[]): string[] {
  const named = tools.filter((tool) => !tool.includes("*"));
  return tools.length === 1 ? named : named.filter((tool) => /^(bash|shell)$/i.test(tool));
}

function readOperation(file: string, page: Page): Operation | undefined {
  const isProseOnly = !OPERATION_KEYS.some((key) => Object.hasOwn(page.values, key));
  const found = isProseOnly ? undefined : validate(operationSchema, page);
  if (!found) return undefined;
  const { operation, read, approval, ...rest } = found;
  return { name: operation, file, reads: read, gate: approval ?? null, ...rest };
}
