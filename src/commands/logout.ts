import { Refusal } from "../lib/base/errors.ts";
import { OutturnCommand } from "../lib/cli/framework/command.ts";
import { done } from "../lib/cli/framework/outcome.ts";
import type { ApiClient } from "../lib/client/api-client.ts";
import { forgetTokens } from "../lib/client/saved-tokens.ts";

export default class Logout extends OutturnCommand<typeof Logout> {
  static override summary = "End your login, and the token that can only freeze";
  static override examples = ["outturn logout"];

  protected async perform() {
    // The freeze token never lapses and needs no keychain, so it can always end the login.
    const api = await this.operator.freezeApi();
    // A token from the environment is not this home's login, which must not be forgotten while it lives.
    const { person } = process.env.OUTTURN_TOKEN?.trim()
      ? await api.call("POST /v1/logout")
      : await this.#endSaved(api);
    return { json: { person }, text: done(`Logged out ${person}.`) };
  }

  async #endSaved(api: ApiClient) {
    await api.call("POST /v1/logout").catch((error) => {
      if (!(error instanceof Refusal) || error.status !== 401) throw error;
    });
    await forgetTokens(this.operator.profile);
    return this.operator.profile.read();
  }
}
