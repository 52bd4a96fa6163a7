import { IncomingMessage, type ServerResponse } from "node:http";
import type { Dispatcher } from "undici";
import { Refusal } from "../base/errors.ts";
import { MANAGE_TOKEN_LABEL } from "../crypto/seal.ts";
import type { Claims } from "../plane/auth/token-signer.ts";
import { manageBinding } from "../protocol/formats/manage-seal.ts";
import { REDACTED, redactText } from "../redact/text.ts";
import type { GatewayCall } from "./call.ts";
import type { SealKeyring } from "./seal-keyring.ts";

/** The manage token that a turn carries and cannot read. It opens only for that very turn. */
export function openManageToken(
  keyring: SealKeyring,
  { sealed = "", jti, workspace = "" }: Claims,
): Promise<string> {
  const [keyId = "", bytes = ""] = sealed.split(".");
  const binding = manageBinding({ session: jti, workspace });
  return keyring.open(keyId, MANAGE_TOKEN_LABEL, binding, Buffer.from(bytes, "base64"));
}

/** Passes an allowed call on to the API with the manage token, and none of the agent's headers. */
export async function forwardToApi(
  api: Dispatcher,
  manageToken: string,
  { method, target, headers, body }: GatewayCall,
  response: ServerResponse,
): Promise<void> {
  const length = method === "POST" &&
    headers["content-length"] !== undefined && { "content-length": String(headers["content-length"]) };
  const reply = await api
    .request({
      method,
      path: target,
      headers: { authorization: `Bearer ${manageToken}`, "content-type": "application/json", ...length },
      body: body instanceof IncomingMessage ? body : null,
    })
    .catch(() => {
      throw new Refusal("unavailable", "The gateway cannot reach the plane's API. Try again shortly.");
    });
  const text = redactText((await reply.body.text()).replaceAll(manageToken, REDACTED));
  response
    .writeHead(reply.statusCode, {
      "content-type": reply.headers["content-type"]?.toString() ?? "application/json",
    })
    .end(text);
}
