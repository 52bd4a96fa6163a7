import { egressRemove, policyDisable, skillWritesOff } from "../../../protocol/kinds/config.ts";
import { tightens } from "../../../protocol/model/safety.ts";
import { implementKind, type Kind } from "../../signing/kind.ts";
import { setWrites } from "../approvals/write-flag.ts";
import { dropRule, ruleNamed } from "../egress/rules.ts";
import { policyNamed, turnPolicyOff } from "../policies/policies.ts";
import { skillNamed } from "../skills/skills.ts";

/** Three restricting changes as steps of `apply`. Each needs an authority that its own command accepts. */
export const RESTRICTION_KINDS: Kind[] = [
  implementKind(egressRemove, {
    authority: "access:revoke",
    async derive(tx, { agent, host, port }, { workspace }) {
      const { id } = await ruleNamed(tx, workspace, `${host}:${port}`, agent);
      return { replaces: { id }, safety: [tightens(`${agent} can no longer reach ${host}:${port}`)] };
    },
    apply: (tx, _request, { effect }) => dropRule(tx, effect.replaces.id),
  }),

  implementKind(skillWritesOff, {
    authority: "skills:write",
    derive: async () => ({ safety: [tightens("writes turned off")] }),
    apply: async (tx, { name }, { workspace }) => setWrites(tx, await skillNamed(tx, workspace, name), "off"),
  }),

  implementKind(policyDisable, {
    authority: "approvals:delegate",
    derive: async () => ({ safety: [tightens("the calls that it passes will ask again")] }),
    apply: async (tx, { name }, { workspace }) => turnPolicyOff(tx, await policyNamed(tx, workspace, name)),
  }),
];
