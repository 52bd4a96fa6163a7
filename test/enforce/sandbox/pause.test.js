import { spawn } from "node:child_process";
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, beforeAll, describe, expect, test, vi } from "vitest";
import { atEnd, BIN, eventually } from "../../support/command.js";
import { startEgressPlane } from "../../support/egress.js";
import { firstWaiting } from "../../support/gates.js";
import { urlOf, wordsFor } from "../../support/run.js";
import { makeDesk, USERS } from "../../support/sandbox.js";
import { openTerminal } from "../../support/terminal.js";

let plane;
beforeAll(async () => {
  plane = await startEgressPlane();
});
afterEach(() => vi.useRealTimers());

/** Detached, in a session of its own and under another name. */
const TICKER =
  "cp /bin/sh /tmp/other; setsid /tmp/other -c 'while :; do echo >> ticks; sleep 0.02; done' < /dev/null > /dev/null 2>&1 &";

const ticksIn = ({ project }) => statSync(join(project, "ticks"), { throwIfNoEntry: false })?.size ?? 0;

async function ticks(desk) {
  const before = ticksIn(desk);
  await eventually(() => expect(ticksIn(desk)).toBeGreaterThan(before));
}

/** Nothing can be waited for here, so it looks for longer than ten ticks. */
async function isStill(desk) {
  const before = ticksIn(desk);
  await sleep(300);
  return ticksIn(desk) === before;
}

const freeze = ({ agent }) =>
  plane.ops.call("POST /v1/freezes", { body: { scope: "agent", scope_id: agent.id } });
const lift = ({ id, hash }) => plane.ops.signed(["freezes", "lift", id, "--hash", hash]);
const sessionsOf = async ({ agent }) =>
  (await plane.ops.call("GET /v1/sessions", { query: { agent: agent.name } })).items;

function start(desk, script) {
  const running = desk.start(script);
  let errors = "";
  running.child.stderr.on("data", (text) => (errors += text));
  return { ...running, says: (wanted) => eventually(() => expect(errors).toContain(wanted)) };
}

describe.each(USERS)("as %s", (_name, user) => {
  test("S4 a freeze pauses a detached and renamed process, and the lift lets it go on in a new session", async () => {
    const service = await plane.addService();
    const desk = makeDesk(plane, service, { user });
    const running = start(desk, `${TICKER} read line; curl -s ${urlOf(service)}`);
    await ticks(desk);
    const frozen = await freeze(service);
    await running.says("paused");
    expect(await isStill(desk)).toBe(true);

    await lift(frozen);
    await ticks(desk);
    expect(await sessionsOf(service)).toMatchObject([
      { state: "active", sandboxed: true },
      { state: "ended" },
      {},
    ]);
    running.child.stdin.end("\n");
    expect(await running.finished).toMatchObject({ status: 0, stdout: '{"ok":true}' });
    expect(await isStill(desk)).toBe(true);
  });

  test("S4 a process that wakes itself with a timer stays frozen, or is killed", async () => {
    const service = await plane.addService();
    const desk = makeDesk(plane, service, { user });
    const waker = `
import ctypes, signal, time
libc, timer = ctypes.CDLL(None), ctypes.c_void_p()
event = (ctypes.c_int * 16)(0, 0, signal.SIGCONT, 0)
assert libc.timer_create(1, event, ctypes.byref(timer)) == 0
assert libc.timer_settime(timer, 0, (ctypes.c_long * 4)(0, 150000000, 0, 150000000), None) == 0
while True:
    open("ticks", "a").write("x"); time.sleep(0.02)`;
    const running = start(desk, ["python3", "-c", waker]);
    await ticks(desk);
    await freeze(service);
    await running.says("paused");
    await eventually(async () => expect([await isStill(desk), await isStill(desk)]).toEqual([true, true]));
    running.child.kill("SIGTERM");
    expect((await running.finished).status).not.toBe(0);
  });

  test("nothing inside outlives a run that is killed", async () => {
    const desk = makeDesk(plane, await plane.addService(), { user });
    const { child, finished } = desk.start(`${TICKER} sleep 1000`);
    await ticks(desk);
    child.kill("SIGKILL");
    await finished;
    expect(await isStill(desk)).toBe(true);
  });
});

test("S4 a command that fills run's standard error is paused all the same", async () => {
  const service = await plane.addService();
  const desk = makeDesk(plane, service);
  const words = wordsFor(service, ["sh", "-c", `${TICKER} yes >&2 & curl -s https://no-rule.test`]);
  const child = spawn(process.execPath, [BIN, ...words], { cwd: desk.project, env: desk.env });
  atEnd(() => child.kill("SIGKILL"));
  // By now run has tried to say that the call waits.
  await firstWaiting(plane.ops, service);
  await sleep(1200);
  await freeze(service);
  await eventually(async () => expect(await isStill(desk)).toBe(true));
});

test("a run goes on after its lease has lapsed, waits while the plane is down, and ends with its session", async () => {
  const service = await plane.addService();
  const desk = makeDesk(plane, service);
  const running = start(desk, `${TICKER} sleep 1000`);
  await ticks(desk);
  // The plane's clock jumps, as it does when a laptop wakes.
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 10 * 60_000, shouldAdvanceTime: true });
  await eventually(async () => expect(await sessionsOf(service)).toHaveLength(3));
  await ticks(desk);

  await plane.stop();
  await running.says("paused");
  expect(await isStill(desk)).toBe(true);
  await plane.start();
  await ticks(desk);

  const [{ id }] = await sessionsOf(service);
  await plane.ops.call("POST /v1/sessions/{id}/end", { params: { id } });
  expect(await running.finished).toMatchObject({
    status: 3,
    stderr: expect.stringContaining("A person ended"),
  });
});

describe("at a terminal", () => {
  /** An interactive shell in the project, where `run COMMAND` is `outturn run`. */
  async function openShell(service) {
    const desk = makeDesk(plane, service);
    const terminal = openTerminal([], {
      program: ["bash", "--norc"],
      cwd: desk.project,
      env: { ...desk.env, PS1: "outside> " },
      rows: 50,
    });
    terminal.type(`alias run='${[process.execPath, BIN, ...wordsFor(service, [])].join(" ")}'\n`);
    await terminal.sees("outside>", 2);
    return { desk, terminal };
  }

  test("a shell inside has job control, follows the window, and cannot type for the person", async () => {
    const { desk, terminal } = await openShell(await plane.addService());
    terminal.type("run env PS1='in''side> ' bash --norc\n");
    await terminal.sees("inside>");
    terminal.pty.resize(100, 40);
    terminal.type("until [ \"$(stty size < /dev/tty)\" = '40 100' ]; do sleep 0.05; done; echo re''sized\n");
    await terminal.sees("resized");
    terminal.type("sh -c 'echo sle\"\"eping; exec sleep 1000'\n");
    await terminal.sees("sleeping");
    terminal.type("\x1a");
    await terminal.sees("Stopped");
    const typing = `import fcntl, termios; [fcntl.ioctl(0, termios.TIOCSTI, bytes([key])) for key in b"touch typed" + bytes([10])]`;
    terminal.type(`kill -9 %1; exec python3 -c '${typing}'\n`);
    await terminal.sees("outside>", 3);
    terminal.type("echo do''ne\n");
    await terminal.sees("\ndone");
    expect(existsSync(join(desk.project, "typed"))).toBe(false);
  });

  test("Ctrl-Z pauses everything until fg, and Ctrl-C interrupts", async () => {
    const { desk, terminal } = await openShell(await plane.addService());
    terminal.type(`run sh -c "${TICKER} head -n 1 > line; exec sleep 1000"\n`);
    await ticks(desk);
    terminal.type("\x1a");
    await terminal.sees("Stopped");
    expect(await isStill(desk)).toBe(true);
    terminal.type("fg\n");
    await ticks(desk);
    terminal.type("typed after fg\r");
    await eventually(() => expect(readFileSync(join(desk.project, "line"), "utf8")).toBe("typed after fg\n"));
    terminal.type("\x03");
    await terminal.sees("outside>", 4);
    terminal.type("echo status $?\n");
    await terminal.sees("status 130");
  });

  test("a freeze says so, and Ctrl-C then ends the run", async () => {
    const service = await plane.addService();
    const { desk, terminal } = await openShell(service);
    terminal.type(`run sh -c "stty raw; ${TICKER} sleep 1000"\n`);
    await ticks(desk);
    await freeze(service);
    await terminal.sees("Ctrl-C ends it");
    terminal.type("\x03");
    await terminal.sees("outside>", 3);
    expect(await isStill(desk)).toBe(true);
  });

  test("in the background it gets no descriptor of the terminal, and so nothing that is typed", async () => {
    const { terminal } = await openShell(await plane.addService());
    terminal.type(`run sh -c 'for n in 0 1 2 6; do [ -t $n ] && echo has $n; done; echo che""cked' &\n`);
    await terminal.sees("checked");
    expect(terminal.text()).not.toMatch(/has \d/);
  });
});
