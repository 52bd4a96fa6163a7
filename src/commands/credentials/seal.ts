import { Flags } from "@oclif/core";
import {
  FORM_FLAGS,
  readSecret,
  SECRET_ADVICE,
  SECRET_FLAGS,
} from "../../lib/cli/features/credentials/read-secret.ts";
import {
  requireFreeName,
  SEAL_KEY_FLAG,
  sealTarget,
} from "../../lib/cli/features/credentials/seal-target.ts";
import { listFlag, OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";
import { prepareSeal } from "../../lib/client/sealing.ts";
import { workspaceFlag } from "../../lib/protocol/model/names.ts";

export default class CredentialsSeal extends OutturnCommand<typeof CredentialsSeal> {
  static override summary = "Seal a secret to the gateway, on this machine";
  static override description =
    "The secret comes from a hidden prompt, standard input or a file. It does nothing until a signed egress rule uses it.";
  static override examples = [
    `outturn credentials seal github --host api.github.com --prefix "Bearer "`,
    `printf %s "$KEY" | outturn credentials seal claude --host api.anthropic.com --header x-api-key`,
    "outturn credentials seal github --host api.github.com --offline --seal-key HEX --workspace UUID > sealed.json",
  ];
  static override args = { name: requiredArg("A name for it") };
  static override flags = {
    host: listFlag("A host that it may be sent to", "HOST"),
    header: Flags.string({
      description: "The header that carries it; by default authorization",
      helpValue: "NAME",
    }),
    ...FORM_FLAGS,
    kind: Flags.option({
      description: "What it is; by default static",
      options: ["static", "client_id", "client_secret"] as const,
    })(),
    "token-url": Flags.string({
      description: "Where an OAuth client gets its access token",
      helpValue: "URL",
    }),
    "all-workspaces": Flags.boolean({ description: "Bind it to every workspace, which takes plane:admin" }),
    ...SECRET_FLAGS,
    offline: Flags.boolean({ description: "Print the sealed credential, and use no network" }),
    ...SEAL_KEY_FLAG,
  };
  static override secretAdvice = SECRET_ADVICE;

  protected async perform() {
    const { host: hosts, kind, header, prefix, basic, offline } = this.flags;
    const { pin, workspaces } = await sealTarget(this.operator, this.flags);
    const seal = prepareSeal(pin, {
      name: this.args.name,
      hosts,
      workspaces,
      kind,
      header,
      prefix,
      basic,
      tokenUrl: this.flags["token-url"],
    });
    if (!offline) await requireFreeName(this.operator, this.args.name);
    const body = await seal(await readSecret(this.args.name, this.flags));
    // Other gateways take these five fields and no more.
    const { form: _, ...portable } = body;
    if (offline) return { json: portable, text: [JSON.stringify(portable)] };
    const credential = await this.call("POST /v1/credentials", { body });
    return {
      json: credential,
      text: done(
        `Sealed ${credential.name} for ${credential.hosts.join(", ")}. Only the gateway can open it.`,
        "It does nothing until a rule uses it:",
        `  outturn egress add ${credential.hosts[0]} --agent NAME --credential ${credential.name}${workspaceFlag(this.operator.workspace ?? null)}`,
      ),
    };
  }
}
