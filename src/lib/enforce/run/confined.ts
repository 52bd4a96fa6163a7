import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import type { ApiClient } from "../../client/api-client.ts";
import { note } from "../../terminal/terminal.ts";
import { noteWithoutBlocking } from "../note-without-blocking.ts";
import { openEngine } from "../sandbox/engine.ts";
import { candidatesFor, isProgram } from "../sandbox/find-program.ts";
import { gitIdentity } from "../sandbox/git-identity.ts";
import { PathHints } from "../sandbox/hints.ts";
import { hostLoopbackPorts } from "../sandbox/host-ports.ts";
import { isWithin, type Mount, type ShownMount } from "../sandbox/mounts.ts";
import { planePaths, planePorts } from "../sandbox/plane-places.ts";
import { closeInheritedFolders } from "../sandbox/processes.ts";
import { projectStateFolder } from "../sandbox/project-state.ts";
import type { ChildExit, Sandbox } from "../sandbox/sandbox.ts";
import { withoutSecrets } from "../sandbox/variables.ts";
import { buildView, checkReadable, checkWritable, realHome } from "../sandbox/view.ts";
import { takeSnapshot } from "../snapshot/snapshot.ts";
import { guardWorkingFolder } from "../working-folder/guard.ts";
import { cannotStart } from "./child.ts";
import { prepareEnvironment } from "./environment.ts";
import type { RunRequest } from "./request.ts";
import { checkRequest, connect, explainRefusals, makeRunFolder } from "./run.ts";
import type { SessionEvents } from "./session.ts";
import { Supervisor, stty } from "./supervisor.ts";

export interface ConfinedRun {
  sandbox: Sandbox;
  /** Keeps the session for as long as the run lasts. */
  keepSession(events: Omit<SessionEvents, "onStarted">): void;
  /** Says which hosts and paths the command was refused. */
  explain(hasFailed: boolean): void;
}

/** Waits for all, so that whatever one of them set up is cleaned up even if another fails. */
async function allSettled<Steps extends readonly unknown[] | []>(steps: Steps) {
  await Promise.allSettled(steps);
  return Promise.all(steps);
}

/** Starts a command in a sandbox. `cleanUp` ends it, and then brings back git's results and ends the session. */
export async function startConfined(
  cleanUp: AsyncDisposableStack,
  gateway: ApiClient,
  request: RunRequest,
  piped?: { env: NodeJS.ProcessEnv },
): Promise<ConfinedRun> {
  const { home, agent, command, program, placeholders } = request;
  checkRequest(request);
  closeInheritedFolders();
  // It must exist before it can be hidden.
  mkdirSync(home.folder, { recursive: true, mode: 0o700 });
  const hidden = planePaths(home);
  const cwd = checkWritable(".", "it", hidden);
  const writable = [
    ...new Set([cwd, ...request.write.map((path) => checkWritable(path, "--write", hidden))]),
  ];
  const readable = request.read.map((path) => checkReadable(path, "--read", hidden));
  const folder = makeRunFolder(cleanUp);
  const engine = await openEngine(folder);

  const state = projectStateFolder(home, cwd);
  const homeSource = join(state, "homes", agent);
  const privateHome: ShownMount = {
    access: "write",
    path: engine.movesFolders ? realHome() : homeSource,
    source: homeSource,
  };
  const finishing = async <Step extends { finish(): Promise<string[]> }>(step: Step) => {
    cleanUp.defer(async () => {
      for (const line of await step.finish()) note(`outturn: ${line}`);
    });
    return step;
  };
  // The snapshot is finished after the guard, so that it sees what that brought back or disarmed.
  const guarding = async () => {
    const snapshot = await finishing(await takeSnapshot({ folder: cwd, home }));
    const guard = await finishing(await guardWorkingFolder({ folder: cwd, alsoWritable: writable, home }));
    return { snapshot, guard };
  };
  // A line would draw over an agent program's screen.
  const onWaiting = program
    ? undefined
    : (host: string) =>
        void noteWithoutBlocking(
          `outturn: ${host} has no rule, and waits for a person in \`outturn approvals watch\`.`,
        );
  const ports = planePorts(home, gateway.connection.url);
  const [{ session, egress }, { snapshot, guard }, git] = await allSettled([
    connect(cleanUp, request, { gateway, network: engine.network, planePorts: ports, onWaiting }),
    guarding(),
    gitIdentity(folder, privateHome.path),
  ]);
  snapshot.addSession(session.id);

  const { kept, leftOut } = piped
    ? { kept: piped.env, leftOut: [] }
    : withoutSecrets(process.env, request.env);
  const missed = leftOut.filter((name) => !placeholders.includes(name) && !name.startsWith("OUTTURN_"));
  if (missed.length > 0)
    note(
      `outturn: left out variables that look like secrets: ${missed.join(", ")}. Pass one with --env NAME.`,
    );
  const temporary = engine.movesFolders ? "/tmp" : join(homeSource, "tmp");
  if (!engine.movesFolders) mkdirSync(temporary, { recursive: true });
  const own = {
    HOME: privateHome.path,
    PWD: cwd,
    TMPDIR: temporary,
    GIT_CONFIG_SYSTEM: git.file,
    OUTTURN_SANDBOX: "1",
  };
  const canSee = (file: string) => [...writable, ...readable].some((shown) => isWithin(file, shown));
  const inherited = { ...kept, ...program?.env, ...guard.env, ...own };
  const env = prepareEnvironment(folder, {
    ...egress.settings,
    inherited,
    canSee,
    placeholders,
  });

  const extra: Mount[] = [
    { access: "read", path: folder },
    ...git.mounts,
    ...(program?.mounts ?? []),
    ...guard.mounts,
  ];
  const found = candidatesFor(command[0] ?? "").find(isProgram) ?? "";
  const mounts = buildView({
    writable,
    readable,
    program: found,
    privateHome,
    extra,
    hidden,
    copies: join(state, "copies", agent),
  });
  const closedPorts = () => hostLoopbackPorts().filter((port) => !ports.has(port) && !egress.opensPort(port));
  const hints = new PathHints({ mounts, cwd, home: realHome(), hidden, closedPorts });
  const inHome = (texts: Record<string, string> = {}, replaces = false) =>
    Object.entries(texts).map(([path, text]) => ({ path: join(privateHome.path, path), text, replaces }));
  // Gemini CLI's shell turns off git's system settings.
  const gitInclude = { ".config/git/config": `[include] path = ${JSON.stringify(git.file)}\n` };
  const files = [
    ...inHome(gitInclude, true),
    ...inHome(program?.homeFiles),
    ...inHome(program?.homeSettings, true),
  ];
  const sandbox = await engine.start({
    command,
    env,
    cwd,
    mounts,
    files,
    isPiped: piped !== undefined,
    // A freeze may have come while the snapshot was taken.
    requireAllowed: () => session.requireAllowed(),
    onErrorOutput: (text) => hints.readErrors(text),
  });
  cleanUp.defer(async () => {
    sandbox.kill();
    await sandbox.exit;
  });
  return {
    sandbox,
    keepSession: (events) => void session.keep({ ...events, onStarted: (id) => snapshot.addSession(id) }),
    explain(hasFailed) {
      explainRefusals(egress);
      for (const hint of hints.list(hasFailed ? command.slice(1) : [])) note(`outturn: ${hint}`);
    },
  };
}

/** Runs a command in a sandbox on this process's streams, to its end. */
export async function runConfined(gateway: ApiClient, request: RunRequest): Promise<ChildExit> {
  const [name = ""] = request.command;
  const candidates = candidatesFor(name);
  if (name && !candidates.some(isProgram))
    return cannotStart(name, candidates.some((path) => existsSync(path)) ? "EACCES" : "ENOENT");

  await using cleanUp = new AsyncDisposableStack();
  const terminalModes = stty();
  const { sandbox, keepSession, explain } = await startConfined(cleanUp, gateway, request);
  const supervisor = new Supervisor(sandbox, terminalModes);
  keepSession({
    onInterrupted: () => supervisor.interrupt(),
    onHeld: (cause) => supervisor.explain(cause),
    onResumed: () => supervisor.resume(),
    onEnded: (cause) => supervisor.end(cause),
  });
  const exit = await supervisor.attend();
  // An agent at a terminal ends well even if some of its commands did not.
  if (exit.status !== 0 || sandbox.hasOwnTerminal) explain(exit.status !== 0);
  return exit;
}
