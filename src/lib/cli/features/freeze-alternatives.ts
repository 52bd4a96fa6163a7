import { Refusal } from "../../base/errors.ts";

interface FreezeFlags {
  all?: boolean | undefined;
  data?: string | undefined;
}

const ON_THE_HOST = ["On the plane's host, with no login:", "  outturn freeze --all --data DIR"];

const WITHOUT_A_LOGIN = [
  "Nothing was frozen. Anyone who is logged in as a responder or admin can freeze.",
  "With a service token that has freezes:create:",
  "  OUTTURN_URL=URL OUTTURN_TOKEN=TOKEN outturn freeze",
  ...ON_THE_HOST,
];

const SCOPES = [
  "Nothing was frozen. Use one of these:",
  "  outturn freeze                this workspace",
  "  outturn freeze --agent NAME   one agent",
  "  outturn freeze --all          everything",
];

function alternatives({ code }: Refusal, asked: FreezeFlags | undefined): string[] {
  if (!asked) return SCOPES;
  if (asked.data !== undefined) return [];
  if (code === "not_logged_in" || code === "invalid_token") return WITHOUT_A_LOGIN;
  if (code === "unreachable") return ["Do not count on this freeze.", ...ON_THE_HOST];
  if (code === "not_found") return ["Nothing was frozen. `outturn freeze` stops every agent in a workspace."];
  if (code === "forbidden" && asked.all)
    return [
      "Nothing was frozen. One workspace takes less authority (--workspace picks it):",
      "  outturn freeze",
    ];
  return [];
}

/**
 * A responder has no time for the manual, so a failure names what else would work. `asked` is absent
 * after a usage error.
 */
export function withFreezeAlternatives(error: unknown, asked: FreezeFlags | undefined): unknown {
  if (!(error instanceof Refusal)) return error;
  return new Refusal(error.code, [error.message, ...alternatives(error, asked)].join("\n"), error.details);
}
