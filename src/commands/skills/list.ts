import { ListCommand } from "../../lib/cli/framework/list-command.ts";

export default class SkillsList extends ListCommand<typeof SkillsList> {
  static override summary = "List skills";
  static override examples = ["outturn skills list"];

  protected perform() {
    return this.list(
      (paging) => this.call("GET /v1/skills", { query: paging }),
      "There are no skills. Publish one with `outturn skills publish`.",
      {
        name: (skill) => skill.name,
        version: (skill) => skill.version,
        writes: ({ writes, chat_per_turn }) => (chat_per_turn > 0 ? `${writes} (chat)` : writes),
        governs: (skill) => [...skill.hosts, ...skill.tools],
      },
    );
  }
}
