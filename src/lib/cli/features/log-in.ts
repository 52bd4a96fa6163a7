import { resolve } from "node:path";
import { Flags } from "@oclif/core";
import { Refusal } from "../../base/errors.ts";
import { wrongPlane } from "../../client/api-client.ts";
import { handshakeWithPlane, logIn, type PlaneHandshake } from "../../client/login.ts";
import { chooseTokenStore, loginTokenFile } from "../../client/saved-tokens.ts";
import { FINGERPRINT } from "../../crypto/ssh-keys.ts";
import { cancelled } from "../../terminal/keyboard.ts";
import { askYesNo } from "../../terminal/prompts.ts";
import { canPrompt, note } from "../../terminal/terminal.ts";
import type { Operator } from "../framework/operator.ts";
import { PASSPHRASE_FLAG, requireAbleToSign, unlockKey } from "../signing/signing-key.ts";

export const LOGIN_FLAGS = {
  ...PASSPHRASE_FLAG,
  keychain: Flags.boolean({
    description: "Keep the login token in the OS keychain, where there is one",
    allowNo: true,
    default: true,
  }),
};

export interface LoginRequest {
  url?: string | undefined;
  name?: string | undefined;
  plane?: string | undefined;
  "ca-file"?: string | undefined;
  "passphrase-file"?: string | undefined;
  keychain: boolean;
  offline?: boolean;
}

export function noteTokenFile({ profile }: Operator, wantedKeychain: boolean): void {
  if (profile.read().token_store !== "file") return;
  const why = wantedKeychain ? "There is no OS keychain here, so the" : "The";
  note(
    `${why} login token is in a file that only you can read (0600). It cannot approve anything.\n  ${loginTokenFile(profile)}`,
  );
}

async function trustOnFirstUse({ api, fingerprint }: PlaneHandshake): Promise<void> {
  if (!canPrompt()) {
    throw new Refusal(
      "pin_mismatch",
      "This plane is not pinned yet. Pass --plane with the fingerprint that its owner gave you.",
    );
  }
  note(`The plane at ${api.connection.url} has the fingerprint\n  ${fingerprint}`);
  if (!(await askYesNo("Is that the fingerprint that its owner gave you?"))) throw cancelled();
}

export function planeFingerprint(flag: string): string {
  if (FINGERPRINT.test(flag.trim())) return flag.trim();
  throw new Refusal("invalid_input", "--plane is the whole fingerprint, starting with SHA256:.");
}

/** Works out who is logging in to which plane, and verifies the plane's identity. */
export async function connectToPlane({ home, profile }: Operator, request: LoginRequest) {
  const known = request.url === undefined ? profile.read() : profile.find();
  const url = request.url ?? known?.url ?? "";
  const name = (request.name ?? known?.person)?.trim().toLowerCase();
  const plane = request.plane === undefined ? undefined : planeFingerprint(request.plane);
  if (!name) throw new Refusal("invalid_input", "Pass --name with the name that you were added under.");
  if (plane && known && plane !== known.plane_fingerprint)
    throw wrongPlane(url, plane, known.plane_fingerprint);
  if (!request.offline) requireAbleToSign(home, request["passphrase-file"]);

  const pinned = plane ?? known?.plane_fingerprint;
  const caFile = request["ca-file"] ?? (process.env.OUTTURN_CA_FILE || known?.ca_file);
  const greeting = await handshakeWithPlane({ url, pinned, caFile: caFile && resolve(caFile) });
  if (!pinned) await trustOnFirstUse(greeting);
  return { greeting, name };
}

export async function logInOperator(operator: Operator, request: LoginRequest) {
  const { home, profile } = operator;
  const { greeting, name } = await connectToPlane(operator, request);
  const store = await chooseTokenStore(profile, request.keychain);
  const { sign } = await unlockKey(home, request["passphrase-file"], `log in as ${name}`);
  await logIn(profile, greeting, name, sign, store);
  if (!home.profile().find()) home.use(profile);

  noteTokenFile(operator, request.keychain);
  if (profile.read().seal_key !== greeting.claims.seal_key) {
    note("The plane's seal key is not the one pinned here. The pin was kept, so sealing will be refused.");
  }
  return profile.read();
}
