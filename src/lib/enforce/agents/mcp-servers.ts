import { type JsonObject, objectIn } from "../../base/json-values.ts";

/** What the MCP proxy needs in a run to find the gateway, and any other server to reach a host. */
export const RUN_VARIABLES = [
  ...["OUTTURN_GATEWAY_URL", "OUTTURN_TURN_TOKEN", "OUTTURN_SANDBOX"],
  ...[
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "NODE_OPTIONS",
  ],
];

/** Adds settings to each MCP server that is a command, for a program that would start it without `RUN_VARIABLES`. */
export const addToLocalServers = (servers: unknown, more: (server: JsonObject) => JsonObject): JsonObject =>
  Object.fromEntries(
    Object.entries(objectIn(servers)).map(([name, given]) => {
      const server = objectIn(given);
      return [name, server.command ? { ...server, ...more(server) } : given];
    }),
  );
