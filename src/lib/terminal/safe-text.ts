import { inert, replaceUnsafe } from "../base/inert-text.ts";

export { inert };

export const hidesSomething = (text: string): boolean => inert(text) !== text;

export const ESCAPE_WARNING =
  "Warning: some text holds control or invisible characters, shown here as escapes such as \\u202e.";

/** The same JSON value, spelled so that it too is safe to show. */
export const inertJson = (value: unknown, indent?: number): string =>
  JSON.stringify(value, null, indent).replace(/[\x7f-\uffff]+/g, (run) =>
    replaceUnsafe(run, (character) =>
      character
        .split("")
        .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
        .join(""),
    ),
  );
