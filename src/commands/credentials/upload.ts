import { LIMITS } from "../../lib/base/limits.ts";
import { parseJson } from "../../lib/base/text.ts";
import { OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";
import { done } from "../../lib/cli/framework/outcome.ts";
import { readUserText } from "../../lib/files/user-files.ts";
import { sealedCredential } from "../../lib/protocol/api/credentials.ts";
import { validate } from "../../lib/protocol/model/fields.ts";

export default class CredentialsUpload extends OutturnCommand<typeof CredentialsUpload> {
  static override summary = "Store a credential that was sealed offline";
  static override examples = ["outturn credentials upload sealed.json"];
  static override args = {
    file: requiredArg("What `credentials seal --offline` printed; - for standard input"),
  };

  protected async perform() {
    const text = await readUserText(this.args.file, LIMITS.apiBodyBytes);
    const body = validate(sealedCredential, parseJson(text, "The sealed credential"));
    const credential = await this.call("POST /v1/credentials", { body });
    return { json: credential, text: done(`Stored ${credential.name} for ${credential.hosts.join(", ")}.`) };
  }
}
