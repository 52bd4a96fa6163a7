import {
  ambiguous,
  type ExactJson,
  foldLetterCase,
  hasCaseVariants,
  isJsonNumber,
  quoteName,
  stringifyExactJson,
  unquoted,
} from "../../base/exact-json.ts";
import type { Pair } from "./pairs.ts";

/** The places where a call can carry a field that a gate names. */
export interface FieldSources {
  params: Record<string, string>[];
  /** Those of the query, then those of a form. */
  pairs: Pair[];
  json: ExactJson | undefined;
}

/** `order.id` and `order[id]` are one name. */
const pathOf = (name: string): string[] => name.split(/[.[\]]+/).filter((step) => step !== "");

/** Servers that ignore case, or take `orderId` for `order_id`, treat names with the same normal form as one. */
const normalizeName = (name: string): string => foldLetterCase(name.trim()).replace(/(?<!^)[\s._[\]-]/g, "");

export const isPairOf = (field: string, { name }: Pair): boolean =>
  name === field || `${name}[]` === field || name.replace(/\[([^\]]+)\]/g, ".$1") === field;

const misspelled = (sent: string, field: string) =>
  ambiguous(
    `The field ${quoteName(sent)} is close to ${field}, which its gate names`,
    "Spell it exactly that way.",
  );

const repeated = (name: string) =>
  ambiguous(
    `The field ${quoteName(name)}, which its gate names, is repeated in some letter case`,
    "Send it once. If it is a list, its gate must name it with [] at the end.",
  );

/** Picks out the names that a lenient server could take for one of these fields. */
function isLikeOneOf(fields: string[]): (name: string) => boolean {
  const normal = new Set(fields.map(normalizeName));
  return (name) => normal.has(normalizeName(name));
}

/** Of the fields that a gate reads, only a list may repeat: a name that has `[]`, here or in the gate. */
export function refuseRepeats(pairs: Pair[], fields: string[]): void {
  const isRead = isLikeOneOf(fields);
  const seen = new Map<string, string>();
  for (const { name } of pairs.filter((pair) => isRead(pair.name))) {
    const earlier = seen.get(foldLetterCase(name));
    const isList = name.includes("[]") || fields.includes(`${name}[]`);
    if (earlier !== undefined && !(isList && earlier === name)) throw repeated(name);
    seen.set(foldLetterCase(name), name);
  }
}

/** `names` are those that only some servers would find, or whose values they would read differently. */
export function refuseUncertain(names: string[], fields: string[]): void {
  const name = names.find(isLikeOneOf(fields));
  if (name === undefined) return;
  throw ambiguous(
    `The field ${quoteName(name)}, which its gate names, is not plainly encoded`,
    "In a query or a form, write ; as %3B and % as %25, and use UTF-8. Send JSON as application/json.",
  );
}

/** Reads the fields that gates name, and refuses a call in which one has two readings. */
export class FieldReader {
  readonly #places: FieldSources;
  readonly #named: ReadonlySet<string>;
  readonly #numbers: ReadonlySet<string>;
  readonly #alike = new Map<object, Map<string, string[]>>();

  constructor(places: FieldSources, named: ReadonlySet<string>, numbers: ReadonlySet<string>) {
    this.#places = places;
    this.#named = named;
    this.#numbers = numbers;
  }

  /** The field's JSON text, or null if it was not sent. */
  read(field: string): string | null {
    const found = [...this.#inJson(field), ...this.#inPairs(field), ...this.inPath(field)];
    if (new Set(found.map(unquoted)).size > 1)
      throw ambiguous(`The call has ${field} in two places, with different values`, "Send it once.");
    return found[0] ?? null;
  }

  inPath(field: string): string[] {
    return this.#places.params.flatMap((params) =>
      Object.hasOwn(params, field) ? this.#typed(field, params[field] ?? "") : [],
    );
  }

  /** Paths, queries and forms have only text, so the gate says which of it is a number. Many servers read `9e-3` as 9. */
  #typed(field: string, text: string): string {
    return this.#numbers.has(field) && isJsonNumber(text) && !/e/i.test(text) ? text : JSON.stringify(text);
  }

  /** Of the names in `holder`, those that a lenient server could take for this one. */
  #namesLike(name: string, holder: object, names: () => Iterable<string>): string[] {
    let index = this.#alike.get(holder);
    if (!index) {
      index = new Map();
      for (const each of new Set(names())) {
        const group = index.get(normalizeName(each));
        if (group) group.push(each);
        else index.set(normalizeName(each), [each]);
      }
      this.#alike.set(holder, index);
    }
    return index.get(normalizeName(name)) ?? [];
  }

  #inPairs(field: string): string[] {
    const { pairs } = this.#places;
    const alike = new Set(this.#namesLike(field, pairs, () => pairs.map(({ name }) => name)));
    const near = alike.size === 0 ? [] : pairs.filter(({ name }) => alike.has(name));
    const stray = near.find((pair) => !isPairOf(field, pair) && !this.#named.has(pair.name));
    if (stray) throw misspelled(stray.name, field);
    const values = near.filter((pair) => isPairOf(field, pair)).map(({ value }) => this.#typed(field, value));
    return field.includes("[]") && values.length > 0 ? [stringifyExactJson(values)] : values;
  }

  #refuseCaseVariants(key: string, holder: Map<string, ExactJson>): void {
    if (
      hasCaseVariants(
        key,
        this.#namesLike(key, holder, () => holder.keys()),
      )
    )
      throw repeated(key);
  }

  #inJson(field: string): string[] {
    const { json } = this.#places;
    const steps = pathOf(field);
    let value = json;
    for (const step of steps) {
      const holder = value;
      if (holder instanceof Map) {
        const alike = this.#namesLike(step, holder, () => holder.keys());
        const stray = alike.find((key) => key !== step && !this.#named.has(key));
        if (stray !== undefined) throw misspelled(stray, field);
        this.#refuseCaseVariants(step, holder);
      }
      value = memberOf(holder, step);
    }
    if (json instanceof Map) this.#refuseCaseVariants(field, json);
    const literal = steps[0] === field ? undefined : memberOf(json, field);
    return [value, literal].flatMap((each) => (each === undefined ? [] : stringifyExactJson(each)));
  }
}

function memberOf(holder: ExactJson | undefined, step: string): ExactJson | undefined {
  if (holder instanceof Map) return holder.get(step);
  return Array.isArray(holder) && /^\d+$/.test(step) ? holder[Number(step)] : undefined;
}

/** A copy without these fields. An item of a list leaves null in its place. */
export const withoutFields = (json: ExactJson, fields: string[]): ExactJson =>
  without(
    json,
    fields.flatMap((field) => [pathOf(field), [field]]),
  );

function without(value: ExactJson, paths: string[][]): ExactJson {
  if (typeof value === "string" || paths.length === 0) return value;
  const kept = (key: string, member: ExactJson): ExactJson | undefined => {
    const below = paths.filter(([step]) => step === key).map((path) => path.slice(1));
    return below.some((path) => path.length === 0) ? undefined : without(member, below);
  };
  const copy = Array.isArray(value) ? [...value] : new Map(value);
  for (const step of new Set(paths.flatMap((path) => path.slice(0, 1)))) {
    const member = memberOf(value, step);
    if (member === undefined) continue;
    const rest = kept(step, member);
    if (Array.isArray(copy)) copy[Number(step)] = rest ?? "null";
    else if (rest === undefined) copy.delete(step);
    else copy.set(step, rest);
  }
  return copy;
}
