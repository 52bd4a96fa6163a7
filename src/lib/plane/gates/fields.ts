import {
  ambiguous,
  type ExactJson,
  foldLetterCase,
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
      }
      value = memberOf(holder, step);
    }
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
