import { ambiguous, type ExactJson, stringifyExactJson, unquoted } from "../../base/exact-json.ts";
import type { Body, GatedCall, ToolDestination, Unit } from "../../protocol/kinds/approvals.ts";
import { FORM_TYPE } from "../../protocol/model/oauth.ts";
import { type Classification, isUnambiguous, overridesMethod } from "../../skills/match.ts";
import { isHookUnit, PROJECT_FOLDER } from "../../skills/skill.ts";
import type { Content } from "./content.ts";
import { FieldReader, isPairOf, refuseRepeats, refuseUncertain, withoutFields } from "./fields.ts";
import { fieldsOfPush } from "./git-push.ts";
import { boundHeaders, type Headers, isNeutralHeader } from "./headers.ts";
import { type Pair, possibleNames, readPairs } from "./pairs.ts";

export interface HttpDestination {
  method: string;
  host: string;
  path: string;
  /** Without its `?`. */
  query: string;
  /** Those that will be forwarded, by their names in lower case. */
  headers: Headers;
  credential: { id: string; name: string } | null;
}

export type Destination = ToolDestination | HttpDestination;

/** A write as its gates see it. */
export interface Write {
  call: GatedCall;
  /** Whether it has gates, and no server could take it for some other call. Otherwise only an approval of this exact call passes it. */
  isWithinGates: boolean;
  /** What a headless token must name, for each gate. Null where it has no target that can be read. */
  targets: (string | null)[];
  /** Empty unless every gate covers a unit that the call names. */
  units: Unit[];
  /** The names of its fields and headers that are neither bound nor free. */
  unlisted: string[];
  /** Bound fields that only the query has, in a call with a body. A server that reads the body never sees them. */
  queryOnly: string[];
}

const joined = (pairs: Pair[]): string => pairs.map(({ raw }) => raw).join("&");

const pairsExcept = (fields: string[], pairs: Pair[]): Pair[] =>
  pairs.filter((pair) => pair.isAmbiguous || !fields.some((field) => isPairOf(field, pair)));

function bodyOf(content: Content, free: string[]): Body | null {
  if (content.format === "none") return null;
  if (content.format === "opaque" || content.format === "git-push") return content.body;
  if (content.format === "form") return { format: "form", text: joined(pairsExcept(free, content.pairs)) };
  return { format: "json", text: stringifyExactJson(withoutFields(content.value, free)) };
}

function jsonOf(content: Content): ExactJson | undefined {
  if (content.format === "git-push") return fieldsOfPush(content.body);
  return content.format === "json" ? content.value : undefined;
}

/** A server that ignores Content-Encoding reads any bytes at all as a form, and finds other fields in them. */
const isCompressedForm = (headers: Headers): boolean =>
  headers["content-encoding"] !== undefined &&
  String(headers["content-type"]).toLowerCase().includes(FORM_TYPE);

const ambiguousNames = (pairs: Pair[], source: string): string[] =>
  possibleNames(joined(pairs.filter(({ isAmbiguous }) => isAmbiguous)), source);

/** The top-level names under which something is left once `listed` fields are taken out. */
function unlistedIn(json: ExactJson, listed: string[]): string[] {
  const rest = withoutFields(json, listed);
  if (!(rest instanceof Map && json instanceof Map)) return ["(body)"];
  const isEmptied = (left: ExactJson, before: ExactJson | undefined): boolean =>
    left !== before &&
    left instanceof Map &&
    before instanceof Map &&
    [...left].every(([key, member]) => isEmptied(member, before.get(key)));
  return [...rest].filter(([key, member]) => !isEmptied(member, json.get(key))).map(([key]) => key);
}

/** The value of a unit that is no argument, as JSON text. Null unless the hook asks. */
function hookUnitOf(field: string | null, to: Destination, body: Body | null): string | null {
  if (!("tool" in to) || to.folder === undefined || body?.format !== "json") return null;
  if (field === PROJECT_FOLDER) return to.project === undefined ? null : JSON.stringify(to.project);
  return body.text;
}

/** Reads a write's fields as its gates name them. Throws `ambiguous_request` if one has two readings. */
export function describeWrite(
  skill: GatedCall["skill"],
  matched: Classification["gates"],
  to: Destination,
  content: Content,
  /** Whether the gates were matched for a method that the body names as well. */
  isOverrideKnown = false,
): Write {
  const gates = matched.map(({ gate }) => gate);
  const binds = [...new Set(gates.flatMap((gate) => gate.binds))];
  const free = (gates[0]?.free ?? []).filter((field) => gates.every((gate) => gate.free.includes(field)));
  const keys = matched.flatMap(({ gate, operation }) =>
    [gate.identified_by ?? [], operation.target ?? []].flat(),
  );
  const named = new Set([...binds, ...free, ...keys]);

  const http = "tool" in to ? undefined : to;
  const query = readPairs(http?.query ?? "", "The query");
  const form = content.format === "form" ? content.pairs : [];
  const json = jsonOf(content);
  const uncertainInBody =
    content.format === "opaque" ? (content.formNames ?? []) : ambiguousNames(form, "The form");
  const read = [...binds, ...keys];
  refuseRepeats(query, read);
  refuseRepeats(form, read);
  refuseUncertain([...ambiguousNames(query, "The query"), ...uncertainInBody], read);
  const bodyNames = json instanceof Map ? [...json.keys()] : form.map(({ name }) => name);
  if (http && !isOverrideKnown && [...bodyNames, ...uncertainInBody].some(overridesMethod))
    throw ambiguous("The body overrides the method", "Send the real method.");

  const places = { params: matched.map(({ params }) => params), pairs: [...query, ...form], json };
  const numbers = new Set(gates.flatMap((gate) => gate.numbers));
  const fields = new FieldReader(places, named, numbers);
  const outsideQuery = new FieldReader({ ...places, pairs: form }, named, numbers);
  const headers = boundHeaders(http?.headers ?? {}, content, free);
  const isWithinGates =
    gates.length > 0 &&
    !isOverrideKnown &&
    (!http || isUnambiguous({ ...http, path: `${http.path}?${http.query}` }));
  /** A body that cannot be read might name another target, unless the path has settled it. */
  const keyOf = (field: string | null): string | null => {
    const value = field === null ? null : fields.read(field);
    if (field === null || value === null || !isWithinGates || /^([[{]|null$|""$)/.test(value)) return null;
    return !("body" in content) || fields.inPath(field).length > 0 ? value : null;
  };
  const body = bodyOf(content, free);
  const units = gates.flatMap(({ requires: act, risk, covers: unit, identified_by: field }) => {
    const value = isHookUnit(field) ? hookUnitOf(field, to, body) : keyOf(field);
    return unit === null || field === null || value === null ? [] : { act, risk, unit, field, value };
  });

  return {
    call: {
      skill,
      gates: matched.map(({ gate, operation }) => ({
        operation: operation.name,
        act: gate.requires,
        risk: gate.risk,
        reversible: operation.reversible,
      })),
      bound: binds.map((name) => ({ name, value: fields.read(name) })),
      free,
      to: "tool" in to ? to : { ...to, query: joined(pairsExcept(free, query)), headers },
      body,
    },
    isWithinGates,
    targets: matched.map(({ operation }) => keyOf(operation.target)).map((value) => value && unquoted(value)),
    units: units.length === gates.length ? units : [],
    unlisted: [
      ...pairsExcept([...binds, ...free], places.pairs).map(({ name }) => name),
      ...(json === undefined ? [] : unlistedIn(json, [...binds, ...free])),
      ...(content.format === "opaque" || (http && isCompressedForm(http.headers)) ? ["(body)"] : []),
      ...headers.filter(([name, value]) => !isNeutralHeader(name, value)).map(([name]) => `(header ${name})`),
    ],
    queryOnly:
      content.format === "none" || query.length === 0
        ? []
        : binds.filter((name) => fields.read(name) !== null && outsideQuery.read(name) === null),
  };
}
