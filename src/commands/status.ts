import { OutturnCommand } from "../lib/cli/framework/command.ts";
import { statusText } from "../lib/cli/text/status.ts";
import { rememberCheckpoint } from "../lib/client/checkpoints.ts";

export default class Status extends OutturnCommand<typeof Status> {
  static override summary = "Show freezes, and what waits for you";
  static override examples = ["outturn status"];

  protected override defersProgressThread = true;

  protected async perform() {
    const { checkpoint, ...status } = await this.call("GET /v1/status");
    const { pins, profile, connection, sealKey } = this.operator;
    if (pins) await rememberCheckpoint(profile, checkpoint);
    const json = { ...status, url: connection.url, seal_key: sealKey ?? null };
    return { json, text: statusText(json) };
  }
}
