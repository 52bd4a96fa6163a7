// Reads just enough of a JSON Schema to list its fields. The document is someone else's: any value
// may have the wrong type, references may loop, and one huge schema may be used a thousand times.

import { isObject, type JsonObject, listOf, objectIn, textOf } from "../../base/json-values.ts";

const MAX_HOPS = 32;
const MAX_FIELDS = 200;
const MAX_VISITS = 300;
const MAX_DEPTH = 3;
const MAX_CHOICES = 12;

export interface Field {
  /** `amount.value` for a nested field, `items[].id` inside a list. */
  name: string;
  type: string;
  required: boolean;
  choices: string[];
  description: string;
}

/** A name without its case and punctuation, which some servers ignore. */
export const looseName = (name: string): string => name.toLowerCase().replace(/[\s._[\]-]/g, "");

interface Property {
  name: string;
  schema: unknown;
  required: boolean;
}

export class SchemaReader {
  /** References that lead outside the document or nowhere. */
  readonly unresolved = new Set<string>();
  private readonly root: JsonObject;
  private readonly properties = new WeakMap<JsonObject, Property[]>();

  constructor(root: JsonObject) {
    this.root = root;
  }

  resolve(value: unknown): JsonObject {
    let current = objectIn(value);
    for (let hops = 0; typeof current.$ref === "string"; hops += 1) {
      const target = hops < MAX_HOPS ? this.lookUp(current.$ref) : undefined;
      if (target === undefined) this.unresolved.add(current.$ref);
      current = objectIn(target);
    }
    return current;
  }

  private lookUp(reference: string): unknown {
    if (reference !== "#" && !reference.startsWith("#/")) return undefined;
    let value: unknown = this.root;
    for (const step of reference.split("/").slice(1)) {
      const key = decodeStep(step);
      if (typeof value !== "object" || value === null || !Object.hasOwn(value, key)) return undefined;
      value = Reflect.get(value, key);
    }
    return value;
  }

  describe(name: string, value: unknown, required: boolean): Field {
    const schema = this.resolve(value);
    const variants = [
      schema,
      ...["allOf", "oneOf", "anyOf"].flatMap((key) => listOf(schema[key]).slice(0, MAX_CHOICES)),
    ];
    const list = variants
      .map((one) => this.resolve(one))
      .find((one) => typeOf(one).split(" or ").includes("array"));
    return {
      name,
      type: list ? `list of ${typeOf(this.resolve(list.items))}` : typeOf(schema),
      required,
      choices: listOf(schema.enum)
        .slice(0, MAX_CHOICES + 1)
        .flatMap((choice, index) =>
          index === MAX_CHOICES ? "…" : typeof choice === "object" ? [] : String(choice),
        ),
      description: textOf(objectIn(value).description) || textOf(schema.description),
    };
  }

  /** Outer fields first, so that a cut list keeps those that matter most. */
  fieldsOf(value: unknown): Field[] {
    const fields = new Map<string, Field>();
    const queue = [{ value, prefix: "", depth: 1, mandatory: true, above: [] as JsonObject[] }];
    for (const next of queue) {
      const schema = this.resolve(next.value);
      if (next.above.includes(schema)) continue;
      const enqueue = (inner: unknown, changes: Partial<typeof next>) => {
        if (queue.length >= MAX_VISITS || !isObject(inner)) return;
        queue.push({ ...next, value: inner, above: [...next.above, schema], ...changes });
      };
      for (const key of ["allOf", "oneOf", "anyOf"]) {
        for (const part of listOf(schema[key]).slice(0, MAX_CHOICES)) {
          enqueue(part, { mandatory: next.mandatory && key === "allOf" });
        }
      }
      enqueue(schema.items, { prefix: next.prefix.replace(/\.?$/, "[].") });
      for (const property of this.propertiesOf(schema)) {
        if (fields.size >= MAX_FIELDS) return [...fields.values()];
        const name = next.prefix + property.name;
        if (fields.has(name)) continue;
        const mandatory = next.mandatory && property.required;
        fields.set(name, this.describe(name, property.schema, mandatory));
        if (next.depth < MAX_DEPTH)
          enqueue(property.schema, { prefix: `${name}.`, depth: next.depth + 1, mandatory });
      }
    }
    return [...fields.values()];
  }

  private propertiesOf(schema: JsonObject): Property[] {
    const known = this.properties.get(schema);
    if (known !== undefined) return known;
    const required = new Set(listOf(schema.required));
    const found = Object.entries(objectIn(schema.properties))
      .filter(([, inner]) => objectIn(inner).readOnly !== true)
      .map(([name, inner]) => ({ name, schema: inner, required: required.has(name) }))
      .sort((a, b) => Number(b.required) - Number(a.required))
      .slice(0, MAX_FIELDS);
    this.properties.set(schema, found);
    return found;
  }
}

function typeOf(schema: JsonObject): string {
  const types = Array.isArray(schema.type) ? schema.type.slice(0, MAX_CHOICES) : [schema.type];
  const named = types.map(textOf).filter((type) => type !== "" && type !== "null");
  return named.join(" or ") || (schema.properties || schema.allOf ? "object" : "any");
}

function decodeStep(step: string): string {
  const key = step.replaceAll("~1", "/").replaceAll("~0", "~");
  try {
    return decodeURIComponent(key);
  } catch {
    return key;
  }
}
