// A host hands out signed links to be followed, so their signatures must reach the agent.

/** A query parameter and its `=` at the end of the text. A link may begin before the text in view. */
const PARAMETER = /(?:\?|(?:\?|^(?=.{100}))[^ \t\r\n"'<>]*(?:&|&amp;|\\u0026))([\w.-]+)=$/;
/** These open an account, not just one link. */
const CREDENTIAL =
  /(?:(?:access|refresh|id|private|api|auth)[_-]?token|api[_-]?key|secret|password|passwd|pwd)$/i;

/** Whether the value that follows `before` is part of a link's signature. */
export function isLinkSignature(before: string): boolean {
  const name = before.endsWith("=") ? PARAMETER.exec(before)?.[1] : undefined;
  return name !== undefined && !CREDENTIAL.test(name);
}
