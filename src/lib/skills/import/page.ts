import { Document, isScalar, isSeq, parseDocument, visit } from "yaml";
import { splitFile } from "../front-matter.ts";
import { formatPattern } from "../pattern.ts";
import { FIELD } from "../schemas.ts";
import { type Operation, patternsOf } from "../skill.ts";
import { importedSection, splitProse } from "./imported-section.ts";
import { type Field, looseName } from "./json-schema.ts";

const MAX_BINDS = 8;
const MAX_LISTS = 100;
const FIELD_KEYS = ["binds", "numbers", "target", "identified_by"];
const YAML_STYLE = { lineWidth: 0, flowCollectionPadding: false };

export interface OperationDraft {
  name: string;
  pattern: string;
  isRead: boolean;
  pin?: string;
  /** The required ones with plain values are drafted as `binds`. */
  fields: Field[];
  /** The fields that a query or a form may repeat. */
  lists?: string[];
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

/** The gateway lets a field repeat only if its name has `[]`, or its gate binds it with `[]`. */
const listBinds = ({ lists = [] }: OperationDraft): string[] =>
  [...new Set(lists)]
    .filter((name) => !name.includes("[]"))
    .map((name) => `${name}[]`)
    .filter((name) => FIELD.test(name))
    .slice(0, MAX_LISTS);

/** The most careful gate. Lowering its risk or freeing a field is a person's judgement. */
function draftGate(draft: OperationDraft) {
  const { name, pattern, fields } = draft;
  const alike = Map.groupBy(fields, (field) => looseName(field.name));
  const bound = fields
    // The gateway would refuse a call that sends both a bound field and one that is spelled like it.
    .filter((field) => alike.get(looseName(field.name))?.length === 1)
    .filter((field) => field.required && FIELD.test(field.name) && !field.name.includes("[]"))
    .filter(({ type }) => /^(string|integer|number|boolean)$/.test(type))
    .slice(0, MAX_BINDS);
  const numbers = bound.filter(({ type }) => type === "integer" || type === "number");
  const unlessEmpty = (names: string[]) => (names.length > 0 ? names : undefined);
  return {
    requires: name,
    matches: pattern,
    binds: unlessEmpty([...bound.map((field) => field.name), ...listBinds(draft)]),
    numbers: unlessEmpty(numbers.map((field) => field.name)),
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
  const named = [...(kept.gate?.binds ?? []), ...(kept.gate?.free ?? [])];
  const unnamed = listBinds(draft).filter((name) => !named.includes(name));
  if (kept.gate !== null && unnamed.length > 0)
    warn(`add ${unnamed.join(", ")} to binds, or a call that repeats such a field is refused.`);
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
  // A bound field or target that named a path parameter must not come to name a field of the body.
  for (const [, name] of earlier.matchAll(/\{([\w-]+)/g)) {
    if (!new RegExp(`\\{path_${name}[.}]`).test(draft.pattern) || earlier.includes(`{path_${name}`)) continue;
    visit(document, {
      Pair(_, { key, value }) {
        if (!FIELD_KEYS.includes(String(key))) return;
        for (const item of isSeq(value) ? value.items : [value])
          if (isScalar(item) && item.value === name) item.value = `path_${name}`;
      },
    });
  }
  // Nobody has judged the new call to be a read.
  if (draft.isRead || !kept.reads.map(formatPattern).includes(earlier)) return;
  document.delete("read");
  if (kept.gate === null) document.set("approval", document.createNode(draftGate(draft)));
}
