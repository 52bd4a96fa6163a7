/** Reading parsed JSON that someone else wrote, in which any value may have the wrong type. */

export type JsonObject = Record<string, unknown>;

/** Not a list, nor an instance such as a number that keeps its digits. */
export const isObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;

export const objectIn = (value: unknown): JsonObject => (isObject(value) ? value : {});

export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

export const textOf = (value: unknown): string => (typeof value === "string" ? value : "");
