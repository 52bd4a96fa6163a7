import { Refusal } from "../../base/errors.ts";
import type { JsonObject } from "../../base/json-values.ts";
import { canonicalHost } from "../../protocol/model/hosts.ts";
import { knownTool, namedUrls } from "../../skills/known-tools.ts";
import { classifyHttp } from "../../skills/match.ts";
import type { Reader } from "../../store/transaction.ts";
import { routeFor } from "../features/egress/route.ts";
import { skillForHost } from "../features/skills/active-skills.ts";
import type { AgentCaller } from "./agent-caller.ts";
import { scopesNeededBy } from "./scope.ts";

/** As many as Gemini CLI fetches in one call. */
const MAX_URLS = 20;

/** A fetch does not go through the gateway, so it passes only where the gateway would pass a `GET`. */
async function whyFetchAsks(reader: Reader, { agent, workspace }: AgentCaller, address: string) {
  const url = URL.parse(address);
  // Parsers disagree on where the host ends if a backslash or a user name comes before it.
  const isPlain = /^https?:\/\/[^\\@/?#]+(?:[/?#]|$)/i.test(address);
  const host = url && isPlain ? canonicalHost(url.hostname) : undefined;
  if (!url || !host) return "The address is not a plain http or https URL.";
  try {
    await routeFor(reader, agent, { host, port: url.port ? Number(url.port) : undefined });
    const skill = (await skillForHost(reader, workspace.id, host))?.skill;
    const classified = classifyHttp(skill, { method: "GET", path: url.pathname + url.search });
    const isFree = classified.kind === "read" && scopesNeededBy(classified).length === 0;
    return isFree ? undefined : `The skill for ${host} guards this address.`;
  } catch (error) {
    if (!(error instanceof Refusal) || error.code === "unavailable") throw error;
    return error.code === "egress_denied"
      ? `Agent ${agent.name} has no rule for ${url.host}.`
      : `The gateway would refuse this address (${error.code}).`;
  }
}

/** Why a hook's call to a tool that no skill names needs a yes. Undefined for a known reader. */
export async function whyUnnamedToolAsks(
  reader: Reader,
  caller: AgentCaller,
  tool: string,
  input: JsonObject,
): Promise<string | undefined> {
  const known = knownTool(tool);
  if (!known || known.does === "run" || known.does === "edit" || (known.unless && input[known.unless]))
    return "No skill names this tool, and the call is not known to be a read.";
  if (known.does !== "fetch") return undefined;
  const addresses = namedUrls(known, input);
  if (addresses.length === 0 || addresses.length > MAX_URLS) return "It is not clear what this call fetches.";
  for (const address of addresses) {
    const reason = await whyFetchAsks(reader, caller, address);
    if (reason) return reason;
  }
  return undefined;
}
