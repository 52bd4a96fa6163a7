import * as z from "zod";
import { defineKind } from "../model/effect.ts";
import { fingerprint, publicKey } from "../model/fields.ts";

export const recoveryReplace = defineKind({
  kind: "recovery.replace",
  request: z.strictObject({ recovery_key: publicKey }),
  replaces: z.strictObject({ fingerprint }),
  becomes: z.strictObject({ fingerprint }),
  result: z.object({ fingerprint }),
  title: () => "replace the recovery code",
});

export const recoveryKinds = [recoveryReplace];
