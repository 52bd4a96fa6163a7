import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import { Refusal } from "../../base/errors.ts";
import { LIMITS } from "../../base/limits.ts";
import { IS_BUILT, PACKAGE_ROOT } from "../../files/package-paths.ts";
import { certificatesIfAny } from "../../net/trust.ts";
import { containsToken } from "../../protocol/model/names.ts";

const PROXY_VARIABLES = ["HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy"];

/** Each of these replaces its reader's own list of authorities. */
const BUNDLE_VARIABLES = [
  "SSL_CERT_FILE",
  "CURL_CA_BUNDLE",
  "GIT_SSL_CAINFO",
  "REQUESTS_CA_BUNDLE",
  "PIP_CERT",
  "AWS_CA_BUNDLE",
  "CARGO_HTTP_CAINFO",
  "DENO_CERT",
];

/** Not passed to the command: tokens, settings for another proxy, and one that the preload replaces. */
const WITHHELD =
  /^(OUTTURN_(TOKEN|AGENT_KEY)|(ALL|HTTPS?|NO)_PROXY|npm_config_(https[-_]|no)?proxy|NODE_USE_ENV_PROXY)$/i;

const RESERVED = new RegExp(
  `^(PATH|OUTTURN_.*|NODE_(OPTIONS|EXTRA_CA_CERTS)|${BUNDLE_VARIABLES.join("|")})$`,
  "i",
);

export function checkPlaceholder(name: string): void {
  if (!/^[a-z_]\w*$/i.test(name))
    throw new Refusal(
      "invalid_input",
      "--placeholder takes a variable's name, such as GH_TOKEN, and no value.",
    );
  if (WITHHELD.test(name) || RESERVED.test(name))
    throw new Refusal("invalid_input", `The command needs ${name} as it is, so it cannot be a placeholder.`);
}

/** Writes the certificates that the command is to trust, and gives the variables that name them. */
export function writeCaBundles(folder: string, certificate: string, planeCaFile: string | undefined) {
  const write = (name: string, files: (string | undefined)[], roots: readonly string[] = []) => {
    const all = new Set([certificate, ...[planeCaFile, ...files].flatMap(certificatesIfAny), ...roots]);
    writeFileSync(join(folder, name), `${[...all].join("\n")}\n`);
    return join(folder, name);
  };
  // Direct hosts show their own certificates, so all that was trusted stays trusted.
  const earlier = new Set(BUNDLE_VARIABLES.map((name) => process.env[name]));
  const bundle = write("bundle.pem", [...earlier], rootCertificates);
  return {
    ...Object.fromEntries(BUNDLE_VARIABLES.map((name) => [name, bundle])),
    NODE_EXTRA_CA_CERTS: write("ca.pem", [process.env.NODE_EXTRA_CA_CERTS]),
  };
}

/** These are numbered after the `count` settings that the environment already has. */
const gitSettings = (count: number) => ({
  // git would otherwise ask each time which schemes the proxy takes,
  GIT_HTTP_PROXY_AUTHMETHOD: "basic",
  // and split a push over 1 MiB into two writes that each need an approval.
  GIT_CONFIG_COUNT: String(count + 1),
  [`GIT_CONFIG_KEY_${count}`]: "http.postBuffer",
  [`GIT_CONFIG_VALUE_${count}`]: String(LIMITS.gatedBodyBytes),
});

/** Gives the path of the run's own copy of the preload, which an upgrade cannot change or remove. */
export function copyPreload(folder: string): string {
  if (!IS_BUILT) return join(import.meta.dirname, "preload.ts");
  for (const file of ["run-preload.cjs", "run-undici.cjs"])
    copyFileSync(join(PACKAGE_ROOT, "dist", file), join(folder, file));
  return join(folder, "run-preload.cjs");
}

export interface RunSettings {
  preload: string;
  gatewayUrl: string;
  turnToken: string;
  placeholders: string[];
  proxyUrl: string;
  noProxy: string;
}

/** The command's environment: this process's without any Outturn token, plus the run's own variables. */
export function commandEnvironment(run: RunSettings): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(
    ([name, value = ""]) => !WITHHELD.test(name) && !containsToken(value),
  );
  const kept = Object.fromEntries(inherited);
  const preload = run.preload.replace(/["\\]/g, "\\$&");
  return {
    ...kept,
    ...Object.fromEntries(PROXY_VARIABLES.map((name) => [name, run.proxyUrl])),
    ...Object.fromEntries(["OUTTURN_TURN_TOKEN", ...run.placeholders].map((name) => [name, run.turnToken])),
    OUTTURN_GATEWAY_URL: run.gatewayUrl,
    NO_PROXY: run.noProxy,
    no_proxy: run.noProxy,
    NODE_OPTIONS: `--require "${preload}" ${kept.NODE_OPTIONS ?? ""}`.trim(),
    ...gitSettings(Number(kept.GIT_CONFIG_COUNT) || 0),
  };
}
