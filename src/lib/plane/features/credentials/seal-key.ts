import { Refusal } from "../../../base/errors.ts";
import { sealKeyId } from "../../../crypto/seal.ts";
import { sealKeyRotate } from "../../../protocol/kinds/credentials.ts";
import { loosens, notes } from "../../../protocol/model/safety.ts";
import { implementKind } from "../../signing/kind.ts";
import { currentSealKey } from "../../state/seal-keys.ts";

export const rotateSealKey = implementKind(sealKeyRotate, {
  authority: "plane:admin",
  async derive(tx, { public_key }) {
    const current = await currentSealKey(tx);
    if (current.public_key === public_key) return { unchanged: current };
    const key_id = sealKeyId(public_key);
    if (await tx.db.selectFrom("seal_keys").select("key_id").where("key_id", "=", key_id).executeTakeFirst())
      throw new Refusal(
        "invalid_input",
        `Seal key ${key_id} was replaced, and is never used again. Make a new one.`,
      );
    return {
      planeWide: true,
      replaces: current,
      becomes: { public_key, key_id },
      safety: [
        loosens("whoever holds this key's private half can open every secret that is sealed from now on"),
        notes(
          "stored credentials keep working; each operator and script must accept the new key before sealing",
        ),
      ],
    };
  },
  async apply(tx, _request, { effect }) {
    const newest = await tx.db
      .selectFrom("seal_keys")
      .select("created_at")
      .orderBy("created_at", "desc")
      .executeTakeFirst();
    // The newest key is the current one, whatever this instance's clock says.
    const created_at = Math.max(tx.now, (newest?.created_at ?? 0) + 1);
    await tx.db
      .insertInto("seal_keys")
      .values({ ...effect.becomes, created_at })
      .execute();
    return effect.becomes;
  },
});
