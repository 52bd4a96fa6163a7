import { Flags } from "@oclif/core";
import { OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";
import { replayText } from "../../lib/cli/text/policy.ts";
import { readPolicyFile } from "../../lib/files/policy-file.ts";
import { DEFAULT_REPLAY_PERIOD } from "../../lib/protocol/api/policies.ts";
import { NAME } from "../../lib/protocol/model/names.ts";

export default class PoliciesReplay extends OutturnCommand<typeof PoliciesReplay> {
  static override summary = "Say what a policy would have done with past requests";
  static override examples = [
    "outturn policies replay small-charges",
    "outturn policies replay draft.yaml --since 7d",
  ];
  static override args = {
    policy: requiredArg("A policy's name, or a draft: a .yaml or .json file, a path, or -"),
  };
  static override flags = {
    since: Flags.string({
      description: "How far back to look",
      default: DEFAULT_REPLAY_PERIOD,
      helpValue: "DURATION",
    }),
  };

  protected async perform() {
    const [{ policy }, query] = [this.args, { since: this.flags.since }];
    const isName = NAME.test(policy.toLowerCase()) && !/\.(ya?ml|json)$/i.test(policy);
    const replay = isName
      ? await this.call("GET /v1/policies/{name}/replay", { params: { name: policy }, query })
      : await this.call("POST /v1/policy-replays", { body: await readPolicyFile(policy), query });
    return { json: replay, text: replayText(replay, `Over the last ${query.since}`) };
  }
}
