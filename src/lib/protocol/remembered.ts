const MOST_KEPT = 128;
const LONGEST_KEPT = 128;

/** For a function of its text alone that meets the same few short ones, such as hosts and header names. */
export function remembered<T>(compute: (text: string) => T): (text: string) => T {
  const kept = new Map<string, { value: T }>();
  return (text) => {
    if (text.length > LONGEST_KEPT) return compute(text);
    const known = kept.get(text);
    if (known) return known.value;
    if (kept.size >= MOST_KEPT) kept.clear();
    // A copy, because a slice of a long text keeps all of it alive.
    const own = structuredClone(text);
    const value = compute(own);
    kept.set(own, { value });
    return value;
  };
}
