import { Document, parseDocument, visit } from "yaml";
import { splitFile } from "../front-matter.ts";
import { formatPattern } from "../pattern.ts";
import { FIELD } from "../schemas.ts";
import { type Operation, patternsOf } from "../skill.ts";
import { importedSection, splitProse } from "./imported-section.ts";
import type { Field } from "./json-schema.ts";

const MAX_BINDS = 8;
const YAML_STYLE = { lineWidth: 0, flowCollectionPadding: false };

export interface OperationDraft {
  name: string;
  pattern: string;
  isRead: boolean;
  pin?: string;
  /** The required ones with plain values are drafted as `binds`. */
  fields: Field[];
  prose: string;
}

export function toPage(values: object, prose: string): string {
  const document = new Document(values, { aliasDuplicateObjects: false });
  visit(document, {
    Seq(_, list) {
      list.flow = true;
    },
  });
  return `---\n${document.toString(YAML_STYLE)}---\n\n${prose}`;
}

/** The most careful gate. Lowering its risk or freeing a field is a person's judgement. */
function draftGate({ name, pattern, fields }: OperationDraft) {
  const bound = fields
    .filter((field) => field.required && FIELD.test(field.name) && !field.name.includes("[]"))
    .filter(({ type }) => /^(string|integer|number|boolean)$/.test(type))
    .slice(0, MAX_BINDS);
  const namesOf = (some: Field[]) =>
    some.length > 0 ? [...new Set(some.map((field) => field.name))] : undefined;
  return {
    requires: name,
    matches: pattern,
    binds: namesOf(bound),
    numbers: namesOf(bound.filter(({ type }) => type === "integer" || type === "number")),
    risk: "high",
  };
}

export function newPage(draft: OperationDraft): string {
  const rule = draft.isRead ? { read: draft.pattern } : { approval: draftGate(draft) };
  return toPage({ operation: draft.name, pin: draft.pin, ...rule }, importedSection(draft));
}

/** Keeps the front matter and a person's notes, and follows the source where it moved. */
export function updatedPage(
  text: string,
  kept: Operation,
  draft: OperationDraft,
  warnings: string[],
): string {
  const { yaml = "", prose } = splitFile(text);
  const { pattern: earlier, above, edits, below } = splitProse(prose, draft);
  const document = parseDocument(yaml);
  const untouched = document.toString(YAML_STYLE);
  const warn = (message: string) => warnings.push(`${kept.file}: ${message}`);

  if (earlier !== draft.pattern) {
    warn(`moved from ${earlier} to ${draft.pattern}. Check its front matter.`);
    followMove(document, earlier, kept, draft);
  } else if (!patternsOf(kept).map(formatPattern).includes(draft.pattern)) {
    warn(`was kept, but does not name ${draft.pattern}.`);
  }
  if (draft.pin !== undefined && draft.pin !== kept.pin) {
    warn("the tool's definition changed. Read it again before publishing.");
    document.set("pin", draft.pin);
  }
  const updated = document.toString(YAML_STYLE);
  if (edits !== "")
    warn(
      "lines that the source does not have were moved below the imported text. Delete any that are out of date.",
    );
  const body = [above, importedSection(draft).trimEnd(), edits, below].filter(Boolean).join("\n\n");
  return `---\n${updated === untouched ? yaml : updated}---\n\n${body}\n`;
}

function followMove(document: Document, earlier: string, kept: Operation, draft: OperationDraft): void {
  visit(document, {
    Scalar(_, scalar) {
      if (scalar.value === earlier) scalar.value = draft.pattern;
    },
  });
  // Nobody has judged the new call to be a read.
  if (draft.isRead || !kept.reads.map(formatPattern).includes(earlier)) return;
  document.delete("read");
  if (kept.gate === null) document.set("approval", document.createNode(draftGate(draft)));
}
