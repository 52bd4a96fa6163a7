import { type Command, Flags, type Interfaces } from "@oclif/core";
import type { KindSpec } from "../../protocol/model/effect.ts";
import { COMMON_FLAGS, OutturnCommand } from "../framework/command.ts";
import type { Outcome } from "../framework/outcome.ts";
import { type ChangeFlags, makeChange } from "./make-change.ts";
import { PASSPHRASE_FLAG } from "./signing-key.ts";

const CHANGE_FLAGS = {
  ...PASSPHRASE_FLAG,
  "dry-run": Flags.boolean({ description: "Show the card, and do nothing else", helpGroup: "SIGNING" }),
  propose: Flags.boolean({
    description: "Leave it for someone with the authority to confirm",
    exclusive: ["dry-run"],
    helpGroup: "SIGNING",
  }),
};

/** A command that makes one signed change. */
export abstract class ChangeCommand<Self extends typeof Command> extends OutturnCommand<Self> {
  static override baseFlags: Interfaces.FlagInput = { ...COMMON_FLAGS, ...CHANGE_FLAGS };

  /** The plane and this side both check the request, so flags can be handed over as they came. */
  protected change<Input>(spec: KindSpec<Input>, input: Input): Promise<Outcome> {
    return makeChange(this.operator, spec, input, this.flags as ChangeFlags);
  }
}
