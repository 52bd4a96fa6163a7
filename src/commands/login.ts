import { Flags } from "@oclif/core";
import { LOGIN_FLAGS, logInOperator } from "../lib/cli/features/log-in.ts";
import { TRANSFER_FLAGS } from "../lib/cli/features/offline/transfer.ts";
import { OutturnCommand, optionalArg } from "../lib/cli/framework/command.ts";
import { done } from "../lib/cli/framework/outcome.ts";

export default class Login extends OutturnCommand<typeof Login> {
  static override summary = "Log in by signing a challenge, and pin the plane";
  static override examples = [
    "outturn login https://outturn.example.com --name oncall --plane SHA256:FINGERPRINT",
    "outturn login",
    "outturn login --offline --out login.txt",
  ];
  static override args = { url: optionalArg("The plane's address; left out, the profile's") };
  static override flags = {
    name: Flags.string({ description: "The name that you were added under", helpValue: "NAME" }),
    plane: Flags.string({ description: "The plane's fingerprint, from its owner", helpValue: "FINGERPRINT" }),
    "ca-file": Flags.string({
      description: "Also trust the certificate authorities in this file",
      helpValue: "FILE",
    }),
    ...LOGIN_FLAGS,
    offline: Flags.boolean({
      description: "Make a request to sign on another machine, and finish with `offline submit`",
      exclusive: ["passphrase-file"],
    }),
    out: { ...TRANSFER_FLAGS.out, dependsOn: ["offline"] },
    qr: { ...TRANSFER_FLAGS.qr, dependsOn: ["offline"] },
  };

  protected async perform() {
    const request = { ...this.flags, url: this.args.url };
    if (request.offline)
      return (await import("../lib/cli/features/offline/login.ts")).startOfflineLogin(this.operator, request);
    const { person, url, gateway_url, plane_fingerprint, token_store } = await logInOperator(
      this.operator,
      request,
    );
    return {
      json: { person, url, gateway_url, plane_fingerprint, token_store, profile: this.operator.profile.name },
      text: done(`Logged in to ${url} as ${person}.`),
    };
  }
}
