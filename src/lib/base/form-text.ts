/** The text of a query or a form, as the gates and the cards both read it. */

function decodeUtf8(text: string): string | undefined {
  try {
    return decodeURIComponent(text);
  } catch {
    return undefined;
  }
}

/** Where the escapes are broken or are not UTF-8, it reads them as lenient servers do. */
export function decodeFormText(text: string): string {
  const spaced = text.replaceAll("+", " ");
  return decodeUtf8(spaced) ?? unescape(spaced);
}

/** False if a `name=value` has a `;` where some servers start a field, or an escape that is not UTF-8. */
export const hasOneReading = (pair: string): boolean =>
  !/;[^;=]*=/.test(pair) && decodeUtf8(pair) !== undefined;
