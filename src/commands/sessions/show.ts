import { pickSession } from "../../lib/cli/features/choices.ts";
import { OutturnCommand, optionalArg } from "../../lib/cli/framework/command.ts";
import { relativeTime } from "../../lib/terminal/layout.ts";
import { details } from "../../lib/terminal/table.ts";

export default class SessionsShow extends OutturnCommand<typeof SessionsShow> {
  static override summary = "Show a session";
  static override examples = ["outturn sessions show 7c41e9a2"];
  static override args = { id: optionalArg("The session; left out, pick it from a list") };

  protected async perform() {
    const id = await pickSession(this.operator, this.args.id);
    const session = await this.call("GET /v1/sessions/{id}", { params: { id } });
    const active = session.state === "active";
    const text = details({
      Id: session.id,
      Agent: session.agent,
      For: session.person ?? "nobody (a trigger)",
      State: session.state,
      Started: relativeTime(session.started_at),
      "Lease ends": active ? relativeTime(session.expires_at) : undefined,
      "Turn ends": active ? relativeTime(session.ends_at) : undefined,
    });
    return { json: session, text };
  }
}
