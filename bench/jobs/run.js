import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { BIN, cleanEnv, scratchFolder } from "../../test/support/command.js";
import { gatewayScene, SECRET } from "../gateway-scene.js";
import { npmRegistry } from "../npm-registry.js";
import { setUpSrt } from "../peers/srt.js";
import { costRow } from "../rows.js";
import { median } from "../support.js";

const MIB = randomBytes(1024 * 1024);

/** Each command's median time in ms. They take turns, and must print `expected`. The upstream is in this process. */
async function timeInTurns(commands, rounds, expected) {
  const [cwd, HOME] = [scratchFolder(), scratchFolder()];
  const times = commands.map(() => []);
  for (let round = 0; round <= rounds; round += 1) {
    for (const [index, { argv, env }] of commands.entries()) {
      const started = performance.now();
      const { stdout } = await promisify(execFile)(argv[0], argv.slice(1), {
        cwd,
        env: cleanEnv({ HOME, ...env }),
      });
      if (stdout.trim() !== expected) throw new Error(`${argv.join(" ")} printed ${stdout.slice(0, 200)}`);
      if (round > 0) times[index].push(performance.now() - started);
    }
  }
  return times.map(median);
}

export default async function run(options) {
  const [reads, size, rounds] = options.quick ? [300, 64, 1] : [3000, 1024, 5];
  const packages = options.quick ? 30 : 300;
  const registry = npmRegistry(packages);
  const { upstream, env } = await gatewayScene((request, response) => {
    if (request.url.startsWith("/npm/")) return registry(request, response);
    if (request.url !== "/large")
      return response
        .setHeader("content-type", "application/json")
        .end('{"id":"ord_8f3a91c2","amount":4200}');
    const headers = { "content-type": "application/zip", "content-length": size * MIB.length };
    return pipeline(Array(size).fill(MIB), response.writeHead(200, headers));
  });
  const srt = await setUpSrt(upstream, options);
  const underRun = (script) => ({
    argv: [
      process.execPath,
      BIN,
      "run",
      "--agent",
      "reader",
      "--placeholder",
      "KEY",
      "--",
      "sh",
      "-c",
      script,
    ],
    env,
  });
  const curl = `curl -sf --noproxy '' -H "Authorization: Bearer $KEY"`;
  const reading = (flags) =>
    `${curl} ${flags} "${upstream.origin}/orders/[1-${reads}]" 2> /dev/null | grep -o ord_ | wc -l`;

  const rows = [];
  for (const [what, script, expected, times, atMost] of [
    ["run -- true, sandboxed", "true", "", 4 * rounds, 0.5],
    [
      `${reads} reads by curl under run, 16 at once`,
      reading("-Z --parallel-max 16"),
      `${reads}`,
      rounds,
      0.5,
    ],
    [`${reads} reads by curl under run, one by one`, reading(""), `${reads}`, rounds, 1],
  ]) {
    const [ours, theirs] = await timeInTurns(
      [underRun(script), ...(srt ? [srt.command(script)] : [])],
      times,
      expected,
    );
    rows.push(costRow(what, ours, { unit: "ms", digits: 0, peer: srt?.name, theirs, atMost }));
  }

  const install = `cd $(mktemp -d) && echo {} > package.json &&
    echo "${upstream.origin.replace("https:", "")}/npm/:_authToken=$KEY" > .npmrc &&
    npm install all --loglevel error --no-audit --no-update-notifier --cache cache --registry ${upstream.origin}/npm/ >&2 &&
    ls node_modules | wc -l && rm -rf "$PWD"`;
  const download = `${curl} -o /dev/null -w '%{size_download}' ${upstream.origin}/large`;
  const trusting = { KEY: SECRET, CURL_CA_BUNDLE: upstream.caFile, npm_config_cafile: upstream.caFile };
  for (const [what, script, expected] of [
    [`A ${size} MiB download under run`, download, size * MIB.length],
    [`npm install of ${packages} packages under run`, install, packages],
  ]) {
    const commands = [underRun(script), { argv: ["sh", "-c", script], env: trusting }];
    const [ours, theirs] = await timeInTurns(commands, Math.min(rounds, 3), `${expected}`);
    rows.push(
      costRow(what, ours, { unit: "ms", digits: 0, peer: "The same with no proxy", theirs, atMost: 1.5 }),
    );
  }
  return rows;
}
