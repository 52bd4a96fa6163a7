import { EXIT, EXIT_BY_CODE } from "../framework/outcome.ts";
import type { Page, Row } from "./page.ts";

const MEANINGS: Record<keyof typeof EXIT, string> = {
  done: "Done",
  failed: "Failed",
  usage: "Wrong usage",
  refused: "Refused, with any code that is not listed here, such as forbidden, frozen or not_found",
  notLoggedIn: "Not logged in",
  unreachable: "The plane is unreachable or cannot work",
  waiting: "Signed, and waiting for more signatures",
};

function statusRow([name, status]: [string, number]): Row {
  const codes = Object.entries(EXIT_BY_CODE).flatMap(([code, each]) => (each === status ? code : []));
  const meaning = MEANINGS[name as keyof typeof EXIT];
  return [String(status), codes.length > 0 ? `${meaning}: ${codes.join(", ")}` : meaning];
}

const exitCodes: Page = {
  summary: "What each exit status means",
  description: "With --json a failure also prints its code. Branch on that, as messages may be reworded.",
  sections: [
    { heading: "Statuses", rows: Object.entries(EXIT).map(statusRow) },
    {
      heading: "Exceptions",
      rows: [
        ["run", "Ends with its command's status, or with 126 or 127 if that cannot start"],
        ["hook PROGRAM", "Ends with 2 for every refusal and failure, which blocks the tool call"],
      ],
    },
  ],
};

const environment: Page = {
  summary: "The variables that Outturn reads",
  description:
    "No variable holds a passphrase or skips a confirmation. A script signs with --passphrase-file.",
  sections: [
    {
      heading: "For a person",
      rows: [
        ["OUTTURN_HOME", "The folder for your key, profiles and pins; by default the system's config folder"],
        ["OUTTURN_PROFILE", "The default for --profile"],
        ["OUTTURN_WORKSPACE", "The default for --workspace"],
        ["NO_COLOR, FORCE_COLOR", "Colour off, or on"],
        ["CLAUDE_CONFIG_DIR", "Where `setup` and `hook install` find Claude Code's settings"],
        ["CODEX_HOME", "The same for Codex"],
        ["GEMINI_CLI_HOME", "The same for Gemini CLI"],
      ],
    },
    {
      heading: "For a script",
      rows: [
        ["OUTTURN_URL", "The plane. A saved token is never sent to another URL"],
        ["OUTTURN_TOKEN", "A token from `outturn tokens create`, in place of a login"],
        ["OUTTURN_SEAL_KEY", "The gateway's public key in hex, which sealing needs as its pin"],
      ],
    },
    {
      heading: "For an agent",
      rows: [
        ["OUTTURN_GATEWAY_URL", "The gateway"],
        ["OUTTURN_AGENT_KEY", "A key from `outturn agents keys create`, in place of a saved one"],
        ["OUTTURN_TURN_TOKEN", "Set by `outturn run` for its command"],
        ["OUTTURN_SANDBOX", "Set to 1 by `outturn run` inside its sandbox"],
      ],
    },
    {
      heading: "For the network",
      rows: [
        ["OUTTURN_CA_FILE", "More certificate authorities to trust. Nothing turns the check off"],
        ["NODE_EXTRA_CA_CERTS", "The same, for all of Node"],
        ["HTTPS_PROXY, NO_PROXY", "A proxy for a remote plane, in either letter case. Loopback goes direct"],
      ],
    },
  ],
};

const lifting: Page = {
  summary: "How a freeze is lifted",
  description:
    "One person freezes. Agents act again once a quorum of lifters have each read the card and signed.",
  sections: [
    {
      heading: "Steps",
      code: [
        "outturn freezes list            # what is frozen",
        "outturn freezes show 7c41e9a2   # why, who has voted, who still can",
        "outturn freezes lift 7c41e9a2   # each lifter, with their own key",
      ],
    },
    {
      heading: "Votes",
      text:
        "The exit status is 6 until the vote that makes the quorum. A person counts once, and whoever froze " +
        "may vote. Only those who were lifters when the freeze was set may vote. A vote lapses after " +
        "vote_ttl, 24 hours by default, or when the same scope is frozen again.",
    },
    {
      heading: "Afterwards",
      text:
        "Freezes overlap, so every one over an agent must be lifted. Turns, delegated tokens, approvals and " +
        "agents' proposals that the freeze ended stay ended.",
    },
    {
      heading: "Too few lifters",
      text: "With the recovery code, on the plane's host, a new lifter can be enrolled.",
      code: ["outturn plane recover --help"],
    },
  ],
};

/** Help on what spans commands: `outturn help NAME`. */
export const GUIDES = new Map([
  ["environment", environment],
  ["exit-codes", exitCodes],
  ["lifting", lifting],
]);
