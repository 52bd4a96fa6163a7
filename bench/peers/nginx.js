import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "../../test/support/command.js";
import { freePort, hasProgram, startServer } from "../programs.js";

/** The ceiling for any gateway: one process that adds a header, and checks and flushes nothing. */
export async function startNginx({ peers }, { origin, authorization }) {
  if (!peers || !hasProgram("nginx")) return undefined;
  const [folder, port] = [scratchFolder(), await freePort()];
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (kind) => `${kind}_temp_path ${kind};`,
  );
  writeFileSync(
    join(folder, "nginx.conf"),
    `daemon off; master_process off; pid nginx.pid; events {}
    http {
      access_log off; keepalive_requests 1000000; ${temporary.join(" ")}
      upstream host { server ${new URL(origin).host}; keepalive 64; keepalive_requests 1000000; }
      server {
        listen 127.0.0.1:${port};
        location / {
          proxy_pass https://host; proxy_http_version 1.1;
          proxy_set_header Connection ""; proxy_set_header Authorization "${authorization}";
        }
      }
    }`,
  );
  const { pid, url } = await startServer(["nginx", "-p", folder, "-e", "stderr", "-c", "nginx.conf"], {
    port,
  });
  return { name: `nginx ${/\/(\S+)/.exec(spawnSync("nginx", ["-v"]).stderr)[1]}`, pid, url };
}
