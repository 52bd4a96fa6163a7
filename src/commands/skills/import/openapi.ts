import { Flags } from "@oclif/core";
import { LIMITS } from "../../../lib/base/limits.ts";
import { nameFlag } from "../../../lib/cli/features/enforce-flags.ts";
import { saveDraft } from "../../../lib/cli/features/save-draft.ts";
import { listFlag, OutturnCommand, requiredArg } from "../../../lib/cli/framework/command.ts";
import { readUserText } from "../../../lib/files/user-files.ts";
import { draftFromOpenApi } from "../../../lib/skills/import/openapi.ts";
import { setProgressLabel } from "../../../lib/terminal/progress.ts";

export default class SkillsImportOpenApi extends OutturnCommand<typeof SkillsImportOpenApi> {
  static override summary = "Draft a skill from an OpenAPI or Swagger document";
  static override description =
    "It writes a file for each operation, with a gate on every write, and uses no network. Importing again keeps your edits.";
  static override examples = [
    "outturn skills import openapi petstore.yaml --name pets --out ./pets",
    "outturn skills import openapi api.json --name billing --out ./billing --host books.example.com --tag charges",
  ];
  static override args = { file: requiredArg("The document, in JSON or YAML; - for standard input") };
  static override flags = {
    name: nameFlag("The skill's name"),
    out: Flags.string({ description: "The folder to write", helpValue: "DIR", required: true }),
    host: Flags.string({ description: "The host, in place of the document's own", helpValue: "HOST" }),
    tag: listFlag("Only the operations that have this tag", "TAG"),
  };

  protected async perform() {
    const { name, out, host, tag: tags } = this.flags;
    const text = await readUserText(this.args.file, LIMITS.openApiBytes);
    setProgressLabel("Drafting the skill");
    return saveDraft(name, out, (existing) =>
      draftFromOpenApi(text, { name, existing, ...(host && { host }), ...(tags.length > 0 && { tags }) }),
    );
  }
}
