import { parsePublicKey } from "../../../crypto/ssh-keys.ts";
import { recoveryReplace } from "../../../protocol/kinds/people.ts";
import { loosens, tightens } from "../../../protocol/model/safety.ts";
import type { Feature } from "../../plane.ts";
import { implementKind, oneSignerWith, quorumOfLifters } from "../../signing/kind.ts";
import { liftQuorum } from "../../state/settings.ts";
import { personKey, requireUnusedKey } from "../people/people.ts";
import { recoveryKey, storeRecoveryKey } from "./recover.ts";

const replace = implementKind(recoveryReplace, {
  authority: "plane:admin",
  async derive(tx, { recovery_key }) {
    const [present, { fingerprint }] = [await recoveryKey(tx), parsePublicKey(recovery_key)];
    if (fingerprint === present.fingerprint) return { unchanged: { fingerprint } };
    await requireUnusedKey(tx, personKey(recovery_key));
    return {
      replaces: { fingerprint: present.fingerprint },
      becomes: { fingerprint },
      safety: [
        loosens(
          "whoever holds the new code and the plane's storage can enrol owners and lifters, and only the proposer has seen it",
        ),
        tightens("the present code stops working"),
      ],
      signers: [[oneSignerWith("plane:admin"), quorumOfLifters(await liftQuorum(tx))]],
      planeWide: true,
    };
  },
  async apply(tx, { recovery_key }, { effect }) {
    await storeRecoveryKey(tx, recovery_key);
    return effect.becomes;
  },
});

export const recovery: Feature = { routes: [], kinds: [replace] };
