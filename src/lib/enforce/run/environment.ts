import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import { Refusal } from "../../base/errors.ts";
import { IS_BUILT, PACKAGE_ROOT } from "../../files/package-paths.ts";
import { certificatesIfAny } from "../../net/trust.ts";
import { containsToken } from "../../protocol/model/names.ts";
import type { ClientIdentity } from "./certificate-authority.ts";
import { writeJavaOptions } from "./java.ts";
import {
  certificatesIn,
  readCurlrc,
  readNpmrc,
  readWgetrc,
  type SettingsFile,
  writeCurlrc,
  writeWgetrc,
} from "./settings-files.ts";

const PROXY_VARIABLES = [
  "HTTPS_PROXY",
  "HTTP_PROXY",
  "https_proxy",
  "http_proxy",
  // A proxy in these tools' own settings files would win over the usual variables.
  "npm_config_proxy",
  "npm_config_https_proxy",
  "pnpm_config_http_proxy",
  "pnpm_config_https_proxy",
  "YARN_HTTP_PROXY",
  "YARN_HTTPS_PROXY",
  "PIP_PROXY",
  "CARGO_HTTP_PROXY",
];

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
  "PERL_LWP_SSL_CA_FILE",
];

/** A `cafile` or `ca` in an npmrc would hide NODE_EXTRA_CA_CERTS. */
const NPM_CA_VARIABLES = ["npm_config_cafile", "NPM_CONFIG_CAFILE", "pnpm_config_cafile"];

/** Not passed to the command: tokens, settings for another proxy, and one that the preload replaces. */
const WITHHELD =
  /^(OUTTURN_(TOKEN|AGENT_KEY)|(ALL|HTTPS?|NO)_PROXY|p?npm_config_(https?[-_]|no[-_]?)?proxy|NODE_USE_ENV_PROXY)$/i;

const RESERVED = new RegExp(
  `^(PATH|OUTTURN_.*|NODE_(OPTIONS|EXTRA_CA_CERTS)|JAVA_TOOL_OPTIONS|p?npm_config_cafile|CURL_HOME|WGETRC|${[...PROXY_VARIABLES, ...BUNDLE_VARIABLES].join("|")})$`,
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

const certificatesNamedBy = (variables: string[]): string[] =>
  [...new Set(variables.map((name) => process.env[name]))].flatMap(certificatesIfAny);

/** The setting is numbered after the `count` settings that the environment already has. */
const gitSettings = (count: number, proxyUrl: string) => ({
  // git would otherwise ask each time which schemes the proxy takes,
  GIT_HTTP_PROXY_AUTHMETHOD: "basic",
  // and prefer a proxy in its own settings,
  GIT_CONFIG_COUNT: String(count + 1),
  [`GIT_CONFIG_KEY_${count}`]: "http.proxy",
  [`GIT_CONFIG_VALUE_${count}`]: proxyUrl,
});

/** Gives the path of the run's own copy of the preload, which an upgrade cannot change or remove. */
function copyPreload(folder: string): string {
  if (!IS_BUILT) return join(import.meta.dirname, "preload.ts");
  for (const file of ["run-preload.cjs", "run-undici.cjs"])
    copyFileSync(join(PACKAGE_ROOT, "dist", file), join(folder, file));
  return join(folder, "run-preload.cjs");
}

export interface RunSettings {
  inherited: NodeJS.ProcessEnv;
  /** The person's curl and wget settings may hold passwords, and are copied only if the command can see them. */
  canSee(file: string): boolean;
  caCertificate: string;
  planeCaFile: string | undefined;
  /** Absent where the proxy takes no password. */
  identity: ClientIdentity | undefined;
  gatewayUrl: string;
  /** The turn token, or what stands for it. */
  placeholder: string;
  placeholders: string[];
  proxyUrl: string;
  certificatePort: number;
  noProxy: string;
}

/**
 * The command's environment: what it inherits, without any Outturn token, plus the run's own variables.
 * The files that they name are written to `folder`.
 */
export function prepareEnvironment(folder: string, run: RunSettings): NodeJS.ProcessEnv {
  const { proxyUrl, noProxy, identity } = run;
  const inherited = Object.entries(run.inherited).filter(
    ([name, value = ""]) => !WITHHELD.test(name) && !containsToken(value),
  );
  const kept = Object.fromEntries(inherited);
  const preload = copyPreload(folder).replace(/["\\]/g, "\\$&");
  const writeBundle = (name: string, certificates: string[]) => {
    writeFileSync(join(folder, name), `${[...new Set(certificates)].join("\n")}\n`);
    return join(folder, name);
  };
  // Direct hosts show their own certificates, so all that was trusted stays trusted.
  const own = [run.caCertificate, ...certificatesIfAny(run.planeCaFile)];
  const trusted = [...own, ...certificatesNamedBy(BUNDLE_VARIABLES), ...rootCertificates];
  const bundle = writeBundle("bundle.pem", trusted);
  const bundleWith = (name: string, more: string[]) =>
    more.length > 0 ? writeBundle(name, [...trusted, ...more]) : bundle;
  const npmBundle = bundleWith("npm.pem", [
    ...certificatesNamedBy(["NODE_EXTRA_CA_CERTS", ...NPM_CA_VARIABLES]),
    ...certificatesIn(readNpmrc()),
  ]);
  const [curlrc, wgetrc] = [readCurlrc(), readWgetrc()];
  const copyOf = ({ path, text }: SettingsFile) => (run.canSee(path) ? text : "");
  const overrides = (name: string, settings: string) => ({
    bundle: bundleWith(name, certificatesIn(settings)),
    proxyUrl,
    noProxy,
  });
  const javaOptions = writeJavaOptions(folder, { port: run.certificatePort, identity, trusted, noProxy });
  return {
    ...kept,
    ...Object.fromEntries(PROXY_VARIABLES.map((name) => [name, proxyUrl])),
    ...Object.fromEntries(BUNDLE_VARIABLES.map((name) => [name, bundle])),
    ...Object.fromEntries(["OUTTURN_TURN_TOKEN", ...run.placeholders].map((name) => [name, run.placeholder])),
    OUTTURN_GATEWAY_URL: run.gatewayUrl,
    NO_PROXY: noProxy,
    no_proxy: noProxy,
    ...Object.fromEntries(NPM_CA_VARIABLES.map((name) => [name, npmBundle])),
    // npm skips an empty variable, and would use the list in its npmrc.
    npm_config_noproxy: noProxy || ",",
    NODE_OPTIONS: `--require "${preload}" ${kept.NODE_OPTIONS ?? ""}`.trim(),
    NODE_EXTRA_CA_CERTS: writeBundle("ca.pem", [...own, ...certificatesNamedBy(["NODE_EXTRA_CA_CERTS"])]),
    JAVA_TOOL_OPTIONS: `${kept.JAVA_TOOL_OPTIONS ?? ""} ${javaOptions}`.trim(),
    WGETRC: writeWgetrc(folder, copyOf(wgetrc), overrides("wget.pem", wgetrc.text)),
    ...(curlrc && { CURL_HOME: writeCurlrc(folder, copyOf(curlrc), overrides("curl.pem", curlrc.text)) }),
    PERL_LWP_ENV_PROXY: "1",
    ...gitSettings(Number(kept.GIT_CONFIG_COUNT) || 0, proxyUrl),
  };
}
