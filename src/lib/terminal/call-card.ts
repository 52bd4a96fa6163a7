import { unquoted } from "../base/exact-json.ts";
import {
  type Body,
  type Bytes,
  type Extension,
  type GatedCall,
  riskOf,
  type ToolDestination,
} from "../protocol/kinds/approvals.ts";
import type { Effect } from "../protocol/model/effect.ts";
import { describeHost } from "../protocol/model/hosts.ts";
import { PROJECT_FOLDER, WHOLE_CALL } from "../skills/skill.ts";
import { editDiffsOf } from "./call-edits.ts";
import {
  displayText,
  type Field,
  fieldsHaveHiddenText,
  formFields,
  jsonFields,
  labelWidthOf,
  valueRows,
  withDecodedBase64,
} from "./call-fields.ts";
import { isPushField, pushParts, pushWarnings } from "./call-push.ts";
import { diffLineRows } from "./card-fields.ts";
import { hangingIndent, pad } from "./layout.ts";
import { inert } from "./safe-text.ts";
import type { Surface } from "./terminal.ts";

export type CallEffect = Effect<GatedCall, null, Extension | null>;

/** The parts of an approval request's card that other cards do not have. */
export interface CallCard {
  /** What the person must know before they read the fields. */
  warnings: string[];
  hasHiddenText: boolean;
  sections: string[][];
  /** Facts that come from the plane and not from the agent, for the footer. */
  footer: string[];
}

const bytesText = (bytes: Bytes): string =>
  bytes.format === "text"
    ? displayText(bytes.text)
    : `${bytes.bytes} bytes that are not text, SHA-256 ${bytes.sha256}`;

function bodyFields(body: Body | null): Field[] {
  if (body === null || (body.format === "json" && body.text === "{}")) return [];
  if (body.format === "multipart") {
    return body.parts.flatMap(({ headers, content }, index): Field[] => [
      [`part-${index + 1}`, headers.replaceAll("\r\n", "\n")],
      [content.format, bytesText(content)],
    ]);
  }
  if (body.format === "git-push") {
    return [
      ...body.options.map((option): Field => ["option", displayText(option)]),
      ["push", bytesText({ ...body, format: "binary" })],
    ];
  }
  if (body.format === "text" || body.format === "binary") return [[body.format, bytesText(body)]];
  return body.format === "json" ? jsonFields(body.text) : formFields(body.text);
}

/** The tool, and for a call from the hook, the only folder and session in which the yes can be used. */
const toolFields = ({ tool, folder, project, session }: ToolDestination): Field[] =>
  Object.entries({ tool, folder, project, session }).flatMap(([name, value]): Field[] =>
    value === undefined ? [] : [[name, displayText(value)]],
  );

const UNIT_LABELS = new Map([
  [PROJECT_FOLDER, "project"],
  [WHOLE_CALL, ""],
]);

function warningsOf({ skill, gates, body }: GatedCall, { paint, width }: Surface): string[] {
  const risk = riskOf(gates);
  const colour = { high: paint.red.bold, medium: paint.yellow.bold, low: paint.bold }[risk];
  const reversibility =
    gates.length > 0 && gates.every(({ reversible }) => reversible) ? "reversible" : "not reversible";
  const contents = body?.format === "multipart" ? body.parts.map(({ content }) => content) : [body];
  return [
    gates.length === 0
      ? `${colour("NO GATE")} · ${skill ? "its skill does not say what this write does" : "no skill says what this call does"}`
      : `${colour(`${risk.toUpperCase()} RISK`)} · ${reversibility}`,
    ...(contents.some((each) => each?.format === "binary")
      ? [paint.yellow.bold("The body is not all text, so this card cannot show what it does.")]
      : []),
    ...(body?.format === "git-push" ? pushWarnings(body, paint) : []),
  ].flatMap((line) => hangingIndent("", line, width));
}

function footerOf(
  { change: { skill, gates, to }, becomes }: CallEffect,
  { paint, width }: Surface,
): string[] {
  const row = (label: string, text: string) => hangingIndent(pad(label, 7), text, width);
  const describeGate = ({ operation, act, risk, reversible }: GatedCall["gates"][number]) =>
    gates.length > 1
      ? `${operation} (${act}, ${risk} risk, ${reversible ? "" : "not "}reversible)`
      : `operation ${operation}`;
  const credential = "tool" in to ? null : to.credential;
  return [
    ...(skill
      ? row("Skill", [skill.name, `version ${skill.version}`, ...gates.map(describeGate)].join(", "))
      : []),
    ...(credential ? row("Using", `credential ${credential.name} ${paint.dim(`(${credential.id})`)}`) : []),
    ...(becomes ? row("Turn", becomes.session) : []),
  ];
}

/**
 * The fields that the gates bind come first. All the others follow, because an approval covers the whole
 * call.
 */
export function drawCall(effect: CallEffect, surface: Surface): CallCard {
  const { change: call, becomes: extension } = effect;
  const { to, body } = call;
  const { paint, width } = surface;
  // Outside JSON every value is a string, so quotes would add nothing.
  const fieldsOf = (name: string, value: string): Field[] =>
    body?.format !== "json" && value.startsWith('"')
      ? [[name, displayText(unquoted(value))]]
      : jsonFields(value, name.replace(/\[\]$/, ""));
  const push = body?.format === "git-push" ? body : undefined;
  const refChanges = push ? pushParts(push) : [];
  // A push's own fields are drawn with its refs, in full.
  const binds = call.bound.filter(({ name }) => !(push && isPushField(name)));
  const bound = binds
    .flatMap(({ name, value }) => (value === null ? [] : fieldsOf(name, value)))
    .map(withDecodedBase64);
  const boundKeys = new Set(bound.map((field) => JSON.stringify(field)));
  const withoutBound = (fields: Field[]) =>
    fields.map(withDecodedBase64).filter((field) => !boundKeys.has(JSON.stringify(field)));
  const isReadable = body === null || body.format === "json" || body.format === "form";
  const other = bound.length > 0 && isReadable ? "Other " : "";
  const diffs = editDiffsOf(call);
  const inDiffs = new Set(diffs.flatMap(({ fields }) => fields));
  const caution: Field[] = "tool" in to && to.caution ? [["because", to.caution]] : [];
  const parts: [heading: string, fields: Field[]][] =
    "tool" in to
      ? [
          ["Tool call", toolFields(to)],
          [
            other ? "Other arguments" : "Arguments",
            withoutBound(bodyFields(body)).filter(([name]) => !inDiffs.has(name)),
          ],
        ]
      : [
          [`${to.method} to ${describeHost(to.host)}`, [["path", to.path]]],
          ["In the query", withoutBound(formFields(to.query))],
          [
            other ? "Also in the body" : "In the body",
            isReadable ? withoutBound(bodyFields(body)) : bodyFields(body),
          ],
          ["Headers", to.headers],
        ];
  const units = (extension?.units ?? []).map((unit) => ({
    ...unit,
    fields: fieldsOf(UNIT_LABELS.get(unit.field) ?? unit.field, unit.value),
  }));
  const all = [
    ...caution,
    ...bound,
    ...[...refChanges, ...parts].flatMap(([, fields]) => fields),
    ...units.flatMap(({ fields }) => fields),
  ];
  const labelWidth = labelWidthOf(all, surface);
  const section = (heading: string, fields: Field[], bold = false) =>
    fields.length > 0
      ? [
          ...hangingIndent("", paint.bold(inert(heading)), width),
          ...valueRows(fields, labelWidth, surface, bold),
        ]
      : [];
  const absent = binds.filter(({ value }) => value === null).map(({ name }) => name);
  const absence = `${isReadable || push ? "Not sent" : "Not found, as the body has no fields to read"}: ${absent.join(", ")}`;

  return {
    warnings: warningsOf(call, surface),
    hasHiddenText: fieldsHaveHiddenText([...all, ...diffs.map(({ lines }): Field => ["", lines.join("\n")])]),
    sections: [
      section("Take care", caution, true),
      ...units.map(({ act, risk, unit, fields }) =>
        section(`Any ${act} (${risk} risk) on this ${unit}`, fields, true),
      ),
      [
        ...(extension ? [paint.bold("The call that waits")] : []),
        ...refChanges.flatMap(([heading, fields]) => section(heading, fields, true)),
        ...(push && bound.length > 0 ? [""] : []),
        ...valueRows(bound, labelWidth, surface, true),
        ...(absent.length > 0 ? hangingIndent("  ", paint.dim(absence), width) : []),
      ],
      ...diffs.map(({ heading, lines }) => [
        ...hangingIndent("", paint.bold(heading), width),
        // A space at the end of a line could not be seen.
        ...diffLineRows(
          lines.map((line) => line.replace(/(?<=.) $/s, "\\x20")),
          surface,
        ),
      ]),
      [
        ...parts.flatMap(([heading, fields]) => section(heading, fields)),
        ...(call.free.length > 0
          ? hangingIndent(paint.bold("Left open: "), `${call.free.join(", ")} (may hold anything)`, width)
          : []),
      ],
    ],
    footer: footerOf(effect, surface),
  };
}
