const PLAIN = /^[\x20-\x7e]*$/;

/** Whatever a terminal would obey, reorder or leave unseen, and marks piled up to cover other lines. */
let unsafe: RegExp | undefined;

const NAMED: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

function escapeOf(character: string): string {
  const point = character.codePointAt(0) ?? 0;
  const hex = point.toString(16);
  if (point > 0xffff) return `\\u{${hex}}`;
  return NAMED[character] ?? (point < 0x80 ? `\\x${hex.padStart(2, "0")}` : `\\u${hex.padStart(4, "0")}`);
}

export function replaceUnsafe(text: string, replace: (character: string) => string): string {
  if (PLAIN.test(text)) return text;
  // Built on first use: Unicode classes are slow to compile.
  unsafe ??= /(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]|(?<=\p{M}{3})\p{M}/gu;
  return text.replace(unsafe, replace);
}

/** Escapes text so that it is one visible line and cannot control a terminal. Every text from outside goes through here. */
export const inert = (text: string): string => replaceUnsafe(text, escapeOf);
