import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { networkInterfaces } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { atEnd, BIN, cleanEnv, ROOT, scratchFolder } from "../support/command.js";
import { SECRET, startEgressPlane } from "../support/egress.js";
import { gitServer } from "../support/git.js";
import { startProxy, startUpstream } from "../support/upstream.js";
import { scriptedModel } from "./scripted-model.js";
import { PROJECT_FILES } from "./task.js";

if (Object.keys(networkInterfaces()).some((name) => name !== "lo"))
  throw new Error(
    "These tests start other people's agents, so they need `npm run test:agents` to cut the network.",
  );

export const MODEL_KEY = "Model7hQ2xW9made4upKey";

const FILE_SERVER = join(ROOT, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");

const HOSTS = [
  ...["api.anthropic.com", "platform.claude.com", "api.openai.com", "auth.openai.com", "chatgpt.com"],
  ...["generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com"],
  ...["github.com", "raw.githubusercontent.com", "registry.npmjs.org", "models.opencode.ai"],
];

export function writeAll(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

/**
 * A person with one agent program, a plane and a project, and one server that plays the model's hosts and
 * GitHub. `replies` are its other answers, by path.
 */
export async function startScene(program, { homeFiles, replies = {} } = {}) {
  const [home, remotes, model] = [scratchFolder(), scratchFolder(), scriptedModel()];
  const [project, bin] = [join(home, "cart"), join(home, ".local", "bin")];
  const env = { HOME: home, PATH: `${bin}:${dirname(process.execPath)}:/usr/bin:/bin`, ...program.env };
  const git = (folder, ...words) =>
    execFileSync("git", words, { cwd: folder, env: cleanEnv(env), encoding: "utf8" }).trim();

  writeAll(home, {
    ".gitconfig": "[user]\nname = ops\nemail = ops@example.com\n[init]\ndefaultBranch = main\n",
    ...program.homeFiles,
    ...homeFiles,
  });
  mkdirSync(bin, { recursive: true });
  symlinkSync(program.file, join(bin, program.executable));
  writeAll(project, PROJECT_FILES);
  git(remotes, "init", "--bare", "cart.git");
  git(project, "init");
  git(project, "add", "-A");
  git(project, "commit", "-m", "Start");
  git(project, "remote", "add", "origin", "https://github.com/acme/cart.git");

  // The address only has to pass for a public one: every connection is made to the mock.
  const plane = await startEgressPlane({
    resolver: async () => ["140.82.112.3"],
    dialler: () => connect(internet.port, "127.0.0.1"),
  });
  const internet = await startUpstream({
    tls: plane.authority.issue(HOSTS),
    handler(call, response) {
      const reply = replies[call.path.split("?")[0]];
      if (call.headers.upgrade) response.writeHead(426).end();
      else if (model.isFor(call)) return model.answer(call, response);
      else if (call.path.startsWith("/acme/")) gitServer(remotes, cleanEnv(env))(call, response);
      else
        response
          .writeHead(reply ? 200 : 404, { "content-type": "application/json" })
          .end(JSON.stringify(reply ?? {}));
    },
  });
  const proxy = await startProxy({ toPort: internet.port });
  atEnd(internet.close);
  atEnd(proxy.close);
  const inProject = { env, cwd: project };

  return {
    plane,
    model,
    home,
    project,
    git: (...words) => git(project, ...words),
    remoteGit: (...words) => git(join(remotes, "cart.git"), ...words),
    modelCalls: () => internet.calls.filter(model.isFor),

    /** `outturn setup`, with a GitHub token, and with a sealed key unless there are other `flags`. */
    setUp(flags) {
      const keyFile = join(scratchFolder(), "key.txt");
      writeFileSync(keyFile, MODEL_KEY);
      const key = flags ?? ["--model-key-file", keyFile];
      return plane.ops.signed(["setup", program.name, ...key], { ...inProject, input: SECRET });
    },

    /** Gives the program the MCP project's own file server, as `my_files`, behind the MCP proxy. */
    async addFileServer() {
      const [server, draft] = [[process.execPath, FILE_SERVER, project], join(scratchFolder(), "skill")];
      await plane.ops.run(
        ["skills", "import", "mcp", "--name", "my_files", "--out", draft, "--", ...server],
        inProject,
      );
      await plane.ops.signed(["skills", "publish", draft, "--writes"]);
      const proxied = [BIN, "mcp", "proxy", "--agent", program.agent, "--skill", "my_files", "--", ...server];
      writeAll(
        home,
        program.mcpFiles("env", [`OUTTURN_HOME=${plane.ops.home}`, process.execPath, ...proxied]),
      );
    },

    outturn: (words) => plane.ops.run(words, inProject),

    /** Has the agent make these calls under `outturn run`. */
    run(calls, flags = []) {
      model.play(calls);
      return plane.ops.run(["run", ...flags, "--", program.executable, ...program.headless], inProject);
    },

    /** The same in its full-screen mode. */
    runInTerminal(calls) {
      model.play(calls);
      const words = ["run", "--", program.executable, ...program.interactive];
      return plane.ops.terminal(words, { ...inProject, cols: 120, rows: 50 });
    },

    /** Starts the agent as an editor would, with only its hook. */
    async runAlone(calls, more) {
      model.play(calls);
      const { caFile } = plane.authority;
      const own = { HTTPS_PROXY: proxy.url, NODE_EXTRA_CA_CERTS: caFile, SSL_CERT_FILE: caFile };
      const child = spawn(program.executable, program.alone, {
        cwd: project,
        env: cleanEnv({ ...env, ...own, [program.keyVariable]: MODEL_KEY, ...more }),
        stdio: ["ignore", "pipe", "pipe"],
      });
      atEnd(() => child.kill("SIGKILL"));
      const [[status], stdout, stderr] = await Promise.all([
        once(child, "close"),
        text(child.stdout),
        text(child.stderr),
      ]);
      return { status, stdout, stderr };
    },

    /** Every card so far, for a write or a host, oldest first. */
    async cards(state = "any") {
      const { items } = await plane.ops.call("GET /v1/approvals", { query: { state } });
      return items.reverse();
    },

    async audit(type) {
      const query = { agent: program.agent, type, limit: 200 };
      return (await plane.ops.call("GET /v1/audit", { query })).items;
    },

    freeze: () => plane.ops.freeze({ scope: "agent", scope_id: program.agent }),
  };
}

/** Calls `answer` for each card that comes up before `running` settles, and gives its result. */
export async function answeringCards(scene, running, answer) {
  let isOver = false;
  const over = running.finally(() => (isOver = true));
  while (!isOver) {
    // The plane may be down on purpose.
    for (const card of await scene.cards("pending").catch(() => [])) await answer(card);
    await Promise.race([over, new Promise((resolve) => setTimeout(resolve, 50))]);
  }
  return over;
}
