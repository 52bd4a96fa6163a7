import { Refusal } from "../../base/errors.ts";
import { objectIn, textOf } from "../../base/json-values.ts";
import { TOOL_GLOB } from "../pattern.ts";
import { quote } from "../problems.ts";
import type { SkillFiles } from "../skill.ts";
import { toolPin } from "../tool-pin.ts";
import { assembleDraft, type Draft, refuseTooMany } from "./draft.ts";
import { SchemaReader } from "./json-schema.ts";
import type { OperationDraft } from "./page.ts";
import { writeProse } from "./prose.ts";

export { toolPin };

interface Options {
  name: string;
  existing?: SkillFiles;
  /** Keeps the server's own secrets out of the prose. */
  redact?(text: string): string;
}

/** Drafts a skill from the entries of an MCP server's `tools/list`. */
export function draftFromMcpTools(
  tools: readonly unknown[],
  { name, existing = {}, redact = (text) => text }: Options,
): Draft {
  refuseTooMany(tools.length, "Have the server offer fewer tools.");
  const warnings: string[] = [];
  const operations = new Map<string, OperationDraft>();
  for (const tool of tools.map(objectIn)) {
    const toolName = textOf(tool.name);
    const fullName = `mcp__${name}__${toolName}`;
    if (toolName === "" || toolName.includes("*") || !TOOL_GLOB.test(fullName)) {
      warnings.push(`The tool ${quote(toolName)} was left out and stays hidden: its name is not plain.`);
      continue;
    }
    if (operations.has(toolName)) {
      throw new Refusal(
        "invalid_input",
        `The server lists the tool ${quote(toolName)} twice. Fix the server.`,
      );
    }
    const fields = new SchemaReader(objectIn(tool.inputSchema)).fieldsOf(tool.inputSchema);
    const hints = objectIn(tool.annotations);
    operations.set(toolName, {
      name: toolName,
      pattern: `tool ${fullName}`,
      isRead: hints.readOnlyHint === true && hints.destructiveHint !== true,
      pin: toolPin(tool),
      fields,
      prose: redact(writeProse(fullName, textOf(tool.description), [["Arguments", fields]])),
    });
  }
  if ([...operations.values()].some(({ isRead }) => isRead)) {
    warnings.push("Reads were drafted from the server's own hints. Check each one: a read never asks.");
  }
  const header = { name, description: `Tools of the MCP server ${name}.`, tools: [`mcp__${name}__*`] };
  return assembleDraft(header, [...operations.values()], existing, warnings);
}
