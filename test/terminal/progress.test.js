import { execFileSync } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { eventually } from "../support/command.js";
import { PASSPHRASE } from "../support/person.js";
import { startPlane } from "../support/plane.js";

let plane;
beforeAll(async () => {
  plane = await startPlane();
});

/** Keeps every write waiting until the function that it gives is called. */
function holdLock() {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  plane.store.write(() => released);
  return release;
}

test("a slow command shows progress on a terminal, never over a prompt, and leaves no trace", async () => {
  const release = holdLock();
  const piped = plane.ops.start(["agents", "add", "quiet", "--dry-run"]);
  piped.child.stdin.end();
  const terminal = plane.ops.terminal(["agents", "add", "slow"]);
  await terminal.sees("Working…").finally(release);
  await eventually(() => expect(terminal.text()).toMatch(/passphrase[^\n]*$/i));
  const before = terminal.raw().length;

  // A second command that shows progress is the proof that a second has passed at the prompt.
  const again = holdLock();
  await plane.ops.terminal(["agents", "add", "clock", "--dry-run"]).sees("Working…").finally(again);
  expect(terminal.raw().slice(before)).not.toContain("Working");

  terminal.type(`${PASSPHRASE}\r`);
  expect(await terminal.exited).toBe(0);
  expect(terminal.text()).not.toContain("Working");
  expect((await piped.finished).stderr).not.toContain("Working");
});

test("work that never yields shows progress too, straight after a prompt", async () => {
  // Reading a pipe that nobody writes to keeps the command's thread, as a slow scrypt does.
  const file = join(plane.ops.home, "key.age");
  const key = readFileSync(file);
  rmSync(file);
  execFileSync("mkfifo", [file]);
  try {
    const terminal = plane.ops.terminal(["agents", "add", "blocked"]);
    await terminal.sees("Passphrase");
    terminal.type(`${PASSPHRASE}\r`);
    await terminal.sees("Unlocking your key…");
    await writeFile(file, key);
    expect(await terminal.exited).toBe(0);
    expect(terminal.text()).toMatch(/Passphrase[^\n]*\n✓ /);
    expect(terminal.text()).not.toContain("Unlocking");
  } finally {
    rmSync(file);
    writeFileSync(file, key, { mode: 0o600 });
  }
});

test("a command that only waits for the plane shows it as well", async () => {
  const release = holdLock();
  const terminal = plane.ops.terminal(["freeze", "--check"]);
  await terminal.sees("Working…").finally(release);
  expect(await terminal.exited).toBe(0);
  expect(terminal.text()).toMatch(/^✓ You could freeze/);
});

test("a record that is being pasted is not drawn over", async () => {
  const pasting = plane.ops.terminal(["audit", "verify", "--file", "-"]);
  const { stdout: record } = await plane.ops.run(["audit", "export"]);
  pasting.type(record.slice(0, 20));
  // A command that began later has by now been silent for longer than it takes.
  const release = holdLock();
  const later = plane.ops.terminal(["freeze", "--check"]);
  await later.sees("Working… 2 s").finally(release);
  await later.exited;
  expect(pasting.text()).toBe(record.slice(0, 20));
  pasting.type("\x03");
  await pasting.exited;
});
