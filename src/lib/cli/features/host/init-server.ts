import { startPlane } from "../../../client/local-plane.ts";
import { urlsOf } from "../../../files/plane-config.ts";
import { createPlane, prepareConfig } from "../../../host/create-plane.ts";
import { name as nameField, publicKey, validate } from "../../../protocol/model/fields.ts";
import type { Operator } from "../../framework/operator.ts";
import { readPublicKey } from "../keys/key-argument.ts";
import { type InitRequest, keepRecoveryCode } from "./init.ts";
import { configFrom, databaseFrom } from "./instance-flags.ts";

/** Creates a plane for someone whose key is on another machine. It makes no key, profile or login here. */
export async function initServer(operator: Operator, request: InitRequest, founderKey: string) {
  const database = await databaseFrom(request);
  const founder = {
    name: validate(nameField, request.name),
    key: validate(publicKey, await readPublicKey(founderKey)),
  };
  const data = operator.dataFolder(request.data);
  const config = await prepareConfig(data, configFrom(request));
  operator.home.rememberDataFolder(data);
  const { planeKey, sealKey, workspace, recoveryCode } = await createPlane(data, config, founder, database);
  if (request.start) await startPlane(data).catch((error) => keepRecoveryCode(data, recoveryCode, error));
  const urls = urlsOf(config);
  return {
    ...urls,
    plane_key: planeKey.line,
    plane_fingerprint: planeKey.fingerprint,
    seal_key: sealKey,
    recovery_code: recoveryCode,
    person: founder.name,
    workspace_id: workspace.id,
    data,
    login_command: `outturn login ${urls.url} --name ${founder.name} --plane ${planeKey.fingerprint}`,
  };
}
