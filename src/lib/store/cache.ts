import { readsUncachedTable } from "./cache-rules.ts";

/** A name, or a name and an id. A pair saves building a new string for each look-up. */
export type CacheKey = string | readonly [name: string, id: string];

const MAX_ENTRIES = 200_000;

/** Values that were all read from one version of the state. */
export class StateCache {
  readonly #entries = new Map<string, Map<string, Promise<unknown>>>();
  #size = 0;
  #loadsRunning = 0;
  /** Rises whenever a load that is running may have read a table that is never cached. */
  #uncachedReads = 0;

  readonly get = <T>(key: CacheKey, load: () => Promise<T>): Promise<T> => {
    const name = typeof key === "string" ? "" : key[0];
    const id = typeof key === "string" ? key : key[1];
    return (this.#entries.get(name)?.get(id) as Promise<T> | undefined) ?? this.#load(name, id, load);
  };

  readonly forget = ([name, id]: Exclude<CacheKey, string>): void => void this.#entries.get(name)?.delete(id);

  /** Must be told of each query, so that it can refuse to keep a value that no write would invalidate. */
  noteQuery(sql: string): void {
    if (this.#loadsRunning > 0 && readsUncachedTable(sql)) this.#uncachedReads += 1;
  }

  clear(): void {
    this.#entries.clear();
    this.#size = 0;
  }

  #load<T>(name: string, id: string, load: () => Promise<T>): Promise<T> {
    if (this.#size >= MAX_ENTRIES) this.clear();
    const entries = this.#entries.getOrInsertComputed(name, () => new Map());
    const uncachedReads = this.#uncachedReads;
    this.#loadsRunning += 1;
    const finish = (value?: T) => {
      this.#loadsRunning -= 1;
      const isCacheable = this.#uncachedReads === uncachedReads;
      // Loads that waited for this one depend on what it read.
      if (!isCacheable) this.#uncachedReads += 1;
      if (isCacheable && value !== undefined) this.#size += 1;
      else entries.delete(id);
    };
    const loading = Promise.try(load);
    entries.set(id, loading);
    loading.then(finish, () => finish());
    return loading;
  }
}
