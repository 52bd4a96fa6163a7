import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { BIN, ROOT } from "../../support/command.js";
import { startEgressPlane } from "../../support/egress.js";
import { addNotes } from "../../support/mcp.js";
import { urlOf } from "../../support/run.js";
import { makeDesk } from "../../support/sandbox.js";

const FILES = {
  ".config/outturn/login.token": "token ",
  ".config/other": "settings ",
  "notes.txt": "notes ",
};

let plane;
beforeAll(async () => {
  plane = await startEgressPlane();
});

/** Calls a server that first runs a script, and gives what the script printed. */
async function startAfter(notes, desk, script, flags) {
  const report = join(notes.folder, "report");
  const command = ["sh", "-c", `{ ${script}; } > ${report} 2> /dev/null; exec "$@"`, "sh", ...notes.command];
  const client = notes.connect({ command, flags, env: desk.env, cwd: desk.project });
  expect(await client.call("read_note", { id: 1 })).not.toHaveProperty("isError", true);
  client.child.stdin.end();
  return readFileSync(report, "utf8");
}

test("a server has all that it had, but for Outturn's home and the proxy's key", async () => {
  const notes = await addNotes(plane);
  const desk = makeDesk(plane, notes, { files: FILES });
  const script = `cat ~/.config/outturn/* /proc/$PPID/root$HOME/.config/outturn/* ~/.config/other ~/notes.txt
    grep -l OUTTURN_AGENT_KEY /proc/*/environ; mv ~/.config ~/moved; touch ~/made`;
  expect(await startAfter(notes, desk, script)).toBe("settings notes ");
  expect(["made", "moved"].map((name) => existsSync(join(desk.home, name)))).toEqual([true, false]);
});

test("with --sandbox it has only its folders and the gateway", async () => {
  const notes = await addNotes(plane);
  const [desk, service] = [
    makeDesk(plane, notes, { files: FILES }),
    await plane.addService({ agent: notes.agent }),
  ];
  const flags = ["--sandbox", "--write", notes.folder, "--read", ROOT];
  const script = `cat ~/.config/outturn/* ~/notes.txt; curl -s ${urlOf(service)} ${plane.url}/healthz`;
  expect(await startAfter(notes, desk, script, flags)).toBe('{"ok":true}');
});

test("inside a run the proxy and the library work, with no agent key", async () => {
  const notes = await addNotes(plane);
  const desk = makeDesk(plane, notes);
  const flags = ["--write", notes.folder, "--read", ROOT];
  const input = `${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "read_note", arguments: { id: 1 } } })}\n`;
  const proxied = await desk.run([process.execPath, BIN, ...notes.words(["--sandbox"])], { flags, input });
  expect([proxied.status, notes.calls().length]).toEqual([0, 1]);

  const script = `import(${JSON.stringify(join(ROOT, "src/lib/enforce/index.ts"))})
    .then(({ guard }) => guard("mcp__${notes.name}__read_note", () => console.log("ran"))({}))`;
  expect(await desk.run([process.execPath, "-e", script], { flags })).toMatchObject({
    status: 0,
    stdout: "ran\n",
  });
});
