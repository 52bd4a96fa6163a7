import type { Authority } from "../../../protocol/model/authorities.ts";
import type { Reader } from "../../../store/transaction.ts";
import { type Caller, holds, notFound, requireAuthority } from "../../auth/caller.ts";
import { findPersonNamed } from "../../state/directory.ts";
import { agentNamed } from "../agents/agents.ts";

export interface Whose {
  agent?: string | undefined;
  person?: string | undefined;
}

/** Narrows grants or receipts to those asked for. Without `authority`, a person sees only their own. */
export async function whose(reader: Reader, caller: Caller, authority: Authority, asked: Whose = {}) {
  const { workspace } = caller;
  const own = caller.use === "login" && (asked.person ?? caller.person.name) === caller.person.name;
  if (!own) requireAuthority(caller, authority);
  const name = asked.person ?? (holds(caller, authority) ? undefined : caller.person.name);
  const person = name === undefined ? undefined : await findPersonNamed(reader, name);
  if (name !== undefined && !person) throw notFound("person", name, workspace, "people");
  return {
    workspace_id: workspace.id,
    ...(person && { person_id: person.id }),
    ...(asked.agent && { agent_id: (await agentNamed(reader, workspace, asked.agent)).id }),
  };
}
