import type { KeyObject } from "node:crypto";
import { Refusal } from "../../../base/errors.ts";
import { LIMITS } from "../../../base/limits.ts";
import { newRecoveryCode, recoveryKeyOf } from "../../../crypto/recovery-code.ts";
import { publicKeyOf } from "../../../crypto/ssh-keys.ts";
import { readUserText, STANDARD_INPUT } from "../../../files/user-files.ts";
import { mayHaveCommitted, withPlane } from "../../../host/repair/on-host.ts";
import { recoverFromHost } from "../../../host/repair/recover.ts";
import { name as nameField, publicKey, validate } from "../../../protocol/model/fields.ts";
import { askHidden } from "../../../terminal/prompts.ts";
import { canPrompt, note } from "../../../terminal/terminal.ts";
import { readPublicKey } from "../keys/key-argument.ts";

interface RecoverFlags {
  name: string;
  key: string;
  owner?: boolean;
  "code-file"?: string | undefined;
}

async function readCode(file: string | undefined): Promise<KeyObject> {
  const text = await (file === undefined && process.stdin.isTTY && canPrompt()
    ? askHidden("Recovery code (hidden):", "Put it in a file and use --code-file.")
    : readUserText(file ?? STANDARD_INPUT, LIMITS.secretBytes, "the file given to --code-file"));
  try {
    if (text.replace(/[\s-]/g, "").length === 52) return recoveryKeyOf(text);
  } catch {}
  throw new Refusal(
    "invalid_input",
    "A recovery code is 13 groups of 4 letters and digits. Type it at the prompt, pipe it in, or use --code-file.",
  );
}

export async function recoverPlane(folder: string, flags: RecoverFlags) {
  const recovery_code = newRecoveryCode();
  const enrolment = {
    name: validate(nameField, flags.name),
    key: validate(publicKey, await readPublicKey(flags.key)),
    roles: flags.owner ? ["lifter", "owner"] : ["lifter"],
    recovery_key: publicKeyOf(recoveryKeyOf(recovery_code)).line,
  };
  return withPlane(folder, async (plane) => {
    const code = await readCode(flags["code-file"]);
    const enrolled = await recoverFromHost(plane, code, enrolment).catch((error) => {
      if (mayHaveCommitted(error))
        note(`Keep both codes until you know which one counts. The new one would be:\n  ${recovery_code}`);
      throw error;
    });
    const login_command = `outturn login ${plane.url} --name ${enrolled.name} --plane ${plane.identity.fingerprint}`;
    return { ...enrolled, recovery_code, login_command };
  });
}
