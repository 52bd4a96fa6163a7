import { inert, replaceUnsafe } from "../base/inert-text.ts";

export { inert };

export const hasHiddenCharacters = (text: string): boolean => inert(text) !== text;

export const ESCAPE_WARNING =
  "Warning: some text holds control or invisible characters, shown here as escapes such as \\u202e.";

/** Serializes a value as JSON, with control and invisible characters escaped. */
export const inertJson = (value: unknown, indent?: number): string =>
  JSON.stringify(value, null, indent).replace(/[\x7f-\uffff]+/g, (run) =>
    replaceUnsafe(run, (character) =>
      character
        .split("")
        .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
        .join(""),
    ),
  );
