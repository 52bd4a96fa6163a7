import { type Document, isMap, parseDocument } from "yaml";
import { sameJson } from "../base/canonical.ts";
import { Refusal } from "../base/errors.ts";
import type { AnnotationChange } from "../protocol/api/annotations.ts";
import type { SkillVersion } from "./compare.ts";
import { splitFile } from "./front-matter.ts";
import { formatPattern } from "./pattern.ts";
import { quote } from "./problems.ts";
import type { Operation, SkillFiles } from "./skill.ts";

/** An operation under the keys of its front matter. */
export const annotationOf = ({ name, file, reads, scope, target, reversible, gate }: Operation) => ({
  operation: name,
  file,
  read: reads.map(formatPattern),
  scope,
  target,
  reversible,
  approval: gate && { ...gate, matches: gate.matches.map(formatPattern) },
});

/** Touches only the keys that change, so that the card's diff shows little else. */
function merge(document: Document, path: string[], present: object | null, changes: object): void {
  for (const [key, value] of Object.entries(changes)) {
    const [place, old] = [[...path, key], (present as Record<string, unknown> | null)?.[key] ?? null];
    if (value === undefined || sameJson(old, value)) continue;
    if (value === null || (Array.isArray(value) && value.length === 0)) {
      if (document.hasIn(place)) document.deleteIn(place);
    } else if (typeof value === "object" && !Array.isArray(value)) {
      if (!isMap(document.getIn(place))) document.setIn(place, document.createNode({}));
      merge(document, place, old, value);
    } else document.setIn(place, document.createNode(value, { flow: true }));
  }
}

function annotated(text: string, operation: Operation, change: AnnotationChange): string {
  const { yaml = "" } = splitFile(text);
  const document = parseDocument(yaml, { uniqueKeys: false });
  const write = () => document.toString({ lineWidth: 0, flowCollectionPadding: false });
  const before = write();
  merge(document, [], annotationOf(operation), change);
  return write() === before ? text : text.replace(yaml, write);
}

/** A version's files with some operations' front matter changed. The prose stays as it is. */
export function annotate(
  { files, skill }: SkillVersion,
  changes: Record<string, AnnotationChange>,
): SkillFiles {
  const operations = new Map(skill.operations.map((operation) => [operation.name, operation]));
  const next = { ...files };
  for (const [name, change] of Object.entries(changes)) {
    const operation = operations.get(name);
    if (!operation)
      throw new Refusal(
        "not_found",
        `Skill ${skill.name} has no operation ${quote(name)}. List its operations.`,
      );
    next[operation.file] = annotated(files[operation.file] ?? "", operation, change);
  }
  return next;
}
