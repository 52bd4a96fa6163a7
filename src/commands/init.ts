import { Flags } from "@oclif/core";
import { initPlane } from "../lib/cli/features/host/init.ts";
import { initServer } from "../lib/cli/features/host/init-server.ts";
import { DATABASE_FLAGS, SERVING_FLAGS } from "../lib/cli/features/host/instance-flags.ts";
import { DATA_FLAG } from "../lib/cli/features/host/plane-flags.ts";
import { LOGIN_FLAGS } from "../lib/cli/features/log-in.ts";
import { OutturnCommand } from "../lib/cli/framework/command.ts";
import { done } from "../lib/cli/framework/outcome.ts";
import { details } from "../lib/terminal/table.ts";

export default class Init extends OutturnCommand<typeof Init> {
  static override summary = "Make your key and a plane of your own, start it and log in";
  static override examples = [
    "outturn init --name ops",
    "outturn init --name ops --port 0 --gateway-port 0 --passphrase-file pass.txt",
    "outturn init --name ops --founder-key ops.pub --data /var/lib/outturn --database-file db.url --listen 0.0.0.0 --public-url https://outturn.example.com:7420 --tls-cert cert.pem --tls-key key.pem --no-start",
  ];
  static override flags = {
    name: Flags.string({ description: "Your name on the plane", helpValue: "NAME", required: true }),
    ...DATA_FLAG,
    ...DATABASE_FLAGS,
    "founder-key": Flags.string({
      description: "On a server: your public key, so that no private key is made here",
      helpValue: "LINE",
    }),
    ...SERVING_FLAGS,
    "ca-file": Flags.string({
      description: "Also trust the certificate authorities in this file, to log in",
      helpValue: "FILE",
    }),
    start: Flags.boolean({ description: "Start the plane in the background", allowNo: true, default: true }),
    ...LOGIN_FLAGS,
  };

  protected async perform() {
    const founderKey = this.flags["founder-key"];
    const server =
      founderKey === undefined ? undefined : await initServer(this.operator, this.flags, founderKey);
    const plane = server ?? (await initPlane(this.operator, this.flags));
    const you = server ? `${plane.person} is its founder` : `you are logged in as ${plane.person}`;
    const text = [
      ...done(`The plane is ${this.flags.start ? "running" : "ready to start"}, and ${you}.`, ""),
      ...details({
        API: plane.url,
        Gateway: plane.gateway_url,
        Fingerprint: plane.plane_fingerprint,
        Data: plane.data,
      }),
      "",
      "The recovery code is shown only now. It is the way back if keys are lost,",
      "so keep it away from this machine:",
      `  ${plane.recovery_code}`,
      "",
      server ? `Next, on your own machine: ${server.login_command}` : "Next: outturn agents add NAME",
    ];
    return { json: plane, text };
  }
}
