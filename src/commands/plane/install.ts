import { Flags } from "@oclif/core";
import { DATA_FLAG } from "../../lib/cli/features/host/plane-flags.ts";
import { OutturnCommand } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";
import { install } from "../../lib/host/service/install.ts";

export default class PlaneInstall extends OutturnCommand<typeof PlaneInstall> {
  static override summary = "Write a service that runs the plane under an account of its own";
  static override description =
    "It writes the service's file, and prints the commands that make the account and start the service. " +
    "HTTPS_PROXY, HTTP_PROXY and NO_PROXY are kept for the service in proxy.env, a private file in the data folder.";
  static override examples = [
    "sudo outturn plane install --data /var/lib/outturn",
    "outturn plane install --user",
  ];
  static override flags = {
    ...DATA_FLAG,
    user: Flags.boolean({
      description: "Run it as you instead, which does not keep your agents from its data",
    }),
    manager: Flags.option({
      description: "The service manager; by default this system's",
      options: ["systemd", "launchd"] as const,
    })(),
    name: Flags.string({ description: "The service's name", default: "outturn", helpValue: "NAME" }),
    "ca-file": Flags.string({ description: "Pass this to `plane serve`", helpValue: "FILE" }),
    out: Flags.string({ description: "Write the file into this folder, to review it", helpValue: "DIR" }),
    force: Flags.boolean({ description: "Replace the file of an earlier install" }),
  };

  protected async perform() {
    const manager = this.flags.manager ?? (process.platform === "darwin" ? "launchd" : "systemd");
    const result = install(this.operator.dataFolder(this.flags.data), { ...this.flags, manager });
    const { path, problems, proxy_file, steps } = result;
    const proxy = proxy_file ? [`The service reads its proxy settings from ${proxy_file}.`] : [];
    const first = problems.length > 0 ? ["It is not safe to install yet:", ...problems, ""] : [];
    return {
      json: result,
      text: done(
        `Wrote ${path}.`,
        ...proxy,
        ...first,
        "To finish, run:",
        ...steps.map((step) => `  ${step}`),
      ),
    };
  }
}
