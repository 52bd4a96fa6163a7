import type { IncomingHttpHeaders } from "node:http";
import { isCredentialHeader } from "../plane/features/egress/own-credentials.ts";
import { TOKEN_START } from "../protocol/model/names.ts";

export const bearerOf = (headers: IncomingHttpHeaders): string | undefined =>
  /^Bearer +(\S+)$/i.exec(headers.authorization ?? "")?.[1];

/** The Outturn token in a header's value: bare, after a scheme word, or as either half of `Basic`. */
export function tokenIn(value: string): string | undefined {
  const text = /^Basic /i.test(value) ? Buffer.from(value.slice(6), "base64").toString("latin1") : value;
  const start = text.indexOf(TOKEN_START);
  return start < 0 ? undefined : /^[\w.-]+/.exec(text.slice(start))?.[0];
}

/** An agent's token comes wherever its client puts an API key. If none is found, the usual header is verified and fails. */
export function agentTokenOf(headers: IncomingHttpHeaders): string | undefined {
  const usual = bearerOf(headers) ?? headers["x-api-key"]?.toString();
  if (usual?.startsWith(TOKEN_START)) return usual;
  for (const [name, value] of Object.entries(headers)) {
    const token = isCredentialHeader(name, String(value)) ? tokenIn(String(value)) : undefined;
    if (token) return token;
  }
  return usual;
}
