import { resolve } from "node:path";
import { Refusal } from "../../../base/errors.ts";
import { findPublicKey } from "../../../client/key-file.ts";
import { startPlane } from "../../../client/local-plane.ts";
import { handshakeWithPlane, logIn } from "../../../client/login.ts";
import { chooseTokenStore } from "../../../client/saved-tokens.ts";
import { urlsOf } from "../../../files/plane-config.ts";
import { createPlane, prepareConfig } from "../../../host/create-plane.ts";
import { name as nameField, validate } from "../../../protocol/model/fields.ts";
import { servePlane } from "../../../server/serve.ts";
import { note } from "../../../terminal/terminal.ts";
import type { Operator } from "../../framework/operator.ts";
import { type SigningKey, unlockKey } from "../../signing/signing-key.ts";
import { createKey } from "../keys/new-key.ts";
import { noteTokenFile } from "../log-in.ts";
import { configFrom, type DatabaseFlags, databaseFrom, type ServingFlags } from "./instance-flags.ts";

export interface InitRequest extends ServingFlags, DatabaseFlags {
  name: string;
  data?: string | undefined;
  "ca-file"?: string | undefined;
  start: boolean;
  keychain: boolean;
  "passphrase-file"?: string | undefined;
  /** For a command that goes on to sign more. */
  keepKey?(key: SigningKey): void;
}

/** The plane exists whatever failed afterwards, and its code cannot be shown again. */
export function keepRecoveryCode(data: string, code: string, error: unknown): never {
  note(`The plane was made in ${data}. Keep its recovery code, which is shown only now:\n  ${code}`);
  throw error;
}

/** Makes the key, the plane and the profile, and logs in. All that can be refused is refused first. */
export async function initPlane(operator: Operator, request: InitRequest) {
  const { home, profile } = operator;
  const database = await databaseFrom(request);
  const name = validate(nameField, request.name);
  const known = profile.find();
  if (known) {
    throw new Refusal(
      "already_exists",
      `Profile ${profile.name} is for the plane at ${known.url}. Start that with \`outturn plane start\`, or pass another --profile.`,
    );
  }
  const data = operator.dataFolder(request.data);
  const config = await prepareConfig(data, configFrom(request));
  const store = await chooseTokenStore(profile, request.keychain);
  const passphraseFile = request["passphrase-file"];
  const key = await (findPublicKey(home)
    ? unlockKey(home, passphraseFile, "create the plane")
    : createKey(home, passphraseFile));
  request.keepKey?.(key);

  const { planeKey, sealKey, workspace, recoveryCode } = await createPlane(
    data,
    config,
    {
      name,
      key: key.publicKey.line,
    },
    database,
  );
  const urls = urlsOf(config);
  const pins = { plane_key: planeKey.line, plane_fingerprint: planeKey.fingerprint, seal_key: sealKey };
  try {
    profile.save({ ...urls, ...pins, person: name, workspaces: [workspace], data });
    if (!home.profile().find()) home.use(profile);
    if (request.start) await startPlane(data);
    // A plane that is not to be left running still has to answer the login.
    const briefly = request.start ? undefined : await servePlane(data, { roles: ["api"] });
    const caFile = request["ca-file"] && resolve(request["ca-file"]);
    const greeting = handshakeWithPlane({ url: urls.url, pinned: planeKey.fingerprint, caFile });
    await greeting
      .then((greeted) => logIn(profile, greeted, name, key.sign, store))
      .finally(() => briefly?.close());
  } catch (error) {
    keepRecoveryCode(data, recoveryCode, error);
  }
  noteTokenFile(operator, request.keychain);
  return { ...urls, ...pins, recovery_code: recoveryCode, person: name, workspace_id: workspace.id, data };
}
