import { Flags } from "@oclif/core";
import { plural } from "../lib/base/text.ts";
import { fetchConfig } from "../lib/cli/features/drift.ts";
import { OutturnCommand } from "../lib/cli/framework/command.ts";
import { done } from "../lib/cli/framework/outcome.ts";
import { listPaths, writeConfigFolder } from "../lib/files/config/write.ts";

const section = (heading: string, paths: string[]) =>
  paths.length > 0 ? [heading, ...listPaths(paths)] : [];

export default class Export extends OutturnCommand<typeof Export> {
  static override summary = "Write the workspace's agents, skills, rules and policies as files";
  static override description = "It holds no secret, and `outturn apply` takes it back.";
  static override examples = ["outturn export --out ./outturn", "outturn export --out ./outturn --force"];
  static override flags = {
    out: Flags.string({ description: "The folder to write", required: true, helpValue: "DIR" }),
    force: Flags.boolean({
      description: "Replace the files that an earlier export wrote, with any edits to them",
    }),
  };

  protected async perform() {
    const { out, force } = this.flags;
    const { config } = await fetchConfig(this.operator);
    const { files, overwritten, kept } = writeConfigFolder(out, config, force);
    const counts = {
      agents: config.agents.length,
      skills: config.skills.length,
      egress_rules: config.egress.length,
      policies: config.policies.length,
    };
    const parts = `${plural(counts.agents, "agent")}, ${plural(counts.skills, "skill")}, ${plural(counts.egress_rules, "rule")}`;
    return {
      json: { out, files, ...counts, overwritten, kept },
      text: done(
        `Wrote ${parts} and ${plural(counts.policies, "policy", "policies")} to ${out}.`,
        ...section("These files had been edited, and now hold the workspace's version:", overwritten),
        ...section(
          "These files are not in the workspace. They were kept, and `outturn apply` will read them:",
          kept,
        ),
      ),
    };
  }
}
