import type { Segment } from "./pattern.ts";

export interface Hit<Value> {
  value: Value;
  /** What each parameter took, in order. */
  taken: string[];
}

class Node<Value> {
  readonly literals = new Map<string, Node<Value>>();
  readonly parameters = new Map<string, { prefix: string; suffix: string; node: Node<Value> }>();
  readonly ending: Value[] = [];
  /** What follows a `{name...}`. */
  rest: Node<Value> | undefined;
  /** The most segments that any pattern has after this node. */
  height = 0;

  child({ prefix, parameter, suffix, takesRest }: Segment): Node<Value> {
    if (takesRest) {
      this.rest ??= new Node<Value>();
      return this.rest;
    }
    if (parameter === undefined) {
      const node = this.literals.get(prefix) ?? new Node<Value>();
      this.literals.set(prefix, node);
      return node;
    }
    const key = `${prefix}{}${suffix}`;
    const branch = this.parameters.get(key) ?? { prefix, suffix, node: new Node<Value>() };
    this.parameters.set(key, branch);
    return branch.node;
  }
}

/** Path patterns by method and segment, so that a look-up does not grow with their number. */
export class PathTree<Value> {
  private readonly roots = new Map<string, Node<Value>>();
  private readonly shortestParameter: number;

  constructor({ allowsEmptyParameters }: { allowsEmptyParameters: boolean }) {
    this.shortestParameter = allowsEmptyParameters ? 0 : 1;
  }

  /** Returns the live list of all values that have this same shape. */
  add(method: string, segments: Segment[], value: Value): readonly Value[] {
    let node = this.roots.get(method) ?? new Node<Value>();
    this.roots.set(method, node);
    for (const [index, segment] of segments.entries()) {
      node = node.child(segment);
      node.height = Math.max(node.height, segments.length - index - 1);
    }
    node.ending.push(value);
    return node.ending;
  }

  find(method: string, segments: string[]): Hit<Value>[] {
    const hits: Hit<Value>[] = [];
    const walk = (node: Node<Value> | undefined, depth: number, taken: string[]): void => {
      if (node === undefined) return;
      const segment = segments[depth];
      if (segment === undefined) {
        for (const value of node.ending) hits.push({ value, taken });
        return;
      }
      walk(node.literals.get(segment), depth + 1, taken);
      for (const { prefix, suffix, node: next } of node.parameters.values()) {
        const end = segment.length - suffix.length;
        if (end - prefix.length < this.shortestParameter) continue;
        if (!segment.startsWith(prefix) || !segment.endsWith(suffix)) continue;
        walk(next, depth + 1, [...taken, segment.slice(prefix.length, end)]);
      }
      if (node.rest === undefined) return;
      for (let end = Math.max(depth + 1, segments.length - node.rest.height); end <= segments.length; end++) {
        const value = segments.slice(depth, end).join("/");
        if (value.length >= this.shortestParameter) walk(node.rest, end, [...taken, value]);
      }
    };
    walk(this.roots.get(method), 0, []);
    return hits;
  }
}
