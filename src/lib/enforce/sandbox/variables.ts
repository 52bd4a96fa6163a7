import { isSecretKey } from "../../redact/keys.ts";
import { redactText } from "../../redact/text.ts";

/** These name the host's sockets, sessions and temporary folders, none of which is there inside. */
const OF_THE_HOST =
  /^(SSH_(AUTH_SOCK|AGENT_PID|ASKPASS)|GIT_ASKPASS|GPG_(AGENT_INFO|TTY)|DBUS_\w+|(WAYLAND_)?DISPLAY|XAUTHORITY|XDG_(RUNTIME_DIR|\w+_HOME)|TMUX(_PANE)?|TMPDIR|TE?MP|OUTTURN_(HOME|URL|CA_FILE))$/;

const SECRET_NAME =
  /(^|_)(KEY|PAT|PASS|AUTH|DSN|SECRET|TOKEN|PASSWORD|WEBHOOK)(_(ID|URL|V?\d+))?$|(SECRET|TOKEN|PASSWORD)_(?!FILE|PATH|DIR)/i;

const NEVER_SECRET = /^(|\d{1,5}|true|false|yes|no|on|off)$/i;

function looksSecret(name: string, value: string): boolean {
  if (NEVER_SECRET.test(value) || /^(OLD)?PWD$/.test(name)) return false;
  return (
    isSecretKey(name) ||
    SECRET_NAME.test(name) ||
    /:\/\/[^/@\s]*:[^/@\s]+@/.test(value) ||
    redactText(value) !== value
  );
}

/** The variables that a sandbox gets, and the names of those that were left out as secrets. */
export function withoutSecrets(
  env: NodeJS.ProcessEnv,
  named: string[],
): { kept: NodeJS.ProcessEnv; leftOut: string[] } {
  const entries = Object.entries(env).filter(([name]) => named.includes(name) || !OF_THE_HOST.test(name));
  const { kept = [], secret = [] } = Object.groupBy(entries, ([name, value = ""]) =>
    !named.includes(name) && looksSecret(name, value) ? "secret" : "kept",
  );
  return { kept: Object.fromEntries(kept), leftOut: secret.map(([name]) => name).sort() };
}
