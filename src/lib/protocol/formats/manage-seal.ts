import { canonical } from "../../base/canonical.ts";
import { MANAGE_TOKEN_LABEL, seal, sealKeyId } from "../../crypto/seal.ts";
import { MANAGE_PREFIX } from "../model/names.ts";

export interface ManageTurn {
  session: string;
  workspace: string;
}

/** The gateway builds this from the turn itself, so a seal opens in no other session. */
export const manageBinding = ({ session, workspace }: ManageTurn): Buffer =>
  Buffer.from(canonical({ session, workspace, prefix: MANAGE_PREFIX }));

/** `<key id>.<seal in base64>` */
export async function sealManageToken(publicKey: string, turn: ManageTurn, token: string): Promise<string> {
  const sealed = await seal(publicKey, MANAGE_TOKEN_LABEL, manageBinding(turn), Buffer.from(token));
  return `${sealKeyId(publicKey)}.${sealed.toString("base64")}`;
}
