import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT, scratchFolder } from "../../test/support/command.js";
import { SECRET } from "../gateway-scene.js";
import { hasProgram } from "../programs.js";

const PACKAGE = join(ROOT, "node_modules", "@anthropic-ai", "sandbox-runtime");

/** Anthropic's sandbox runtime, ending TLS and putting the secret in place of the masked variable KEY. */
export async function setUpSrt({ origin, caFile }, { peers }) {
  if (!peers || !hasProgram("socat")) return undefined;
  const settings = join(scratchFolder(), "srt.json");
  const { host, hostname } = new URL(origin);
  const config = {
    network: { allowedDomains: [host, hostname], deniedDomains: [], tlsTerminate: {} },
    filesystem: { denyRead: [], allowWrite: ["."], denyWrite: [] },
    credentials: { envVars: [{ name: "KEY", mode: "mask", injectHosts: [hostname] }] },
  };
  writeFileSync(settings, JSON.stringify(config));
  const { version } = (await import(join(PACKAGE, "package.json"), { with: { type: "json" } })).default;
  return {
    name: `srt ${version}`,
    command: (script) => ({
      argv: [process.execPath, join(PACKAGE, "dist", "cli.js"), "--settings", settings, "-c", script],
      env: { KEY: SECRET, NODE_EXTRA_CA_CERTS: caFile },
    }),
  };
}
