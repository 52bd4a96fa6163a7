import { spawnSync } from "node:child_process";
import { once } from "node:events";
import {
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { atEnd, BIN, cleanEnv } from "../../support/command.js";
import { entriesOf, SECRET, startEgressPlane } from "../../support/egress.js";
import { node, urlOf, wordsFor } from "../../support/run.js";
import { makeDesk, USERS } from "../../support/sandbox.js";

let plane;
let service;
beforeAll(async () => {
  plane = await startEgressPlane({ resolver: async () => ["127.0.0.1"] });
  service = await plane.addService();
});

/** A server that answers with one word. Gives its port, or its path. */
async function listening(word, at = { port: 0, host: "127.0.0.1" }) {
  const server = createServer((socket) => socket.on("error", () => {}).end(word));
  await once(server.listen(at), "listening");
  atEnd(() => server.close());
  return server.address().port ?? at;
}

/** Prints what each place answers, or why it cannot be reached. */
const dial = (...places) =>
  node(
    `(async () => { for (const place of JSON.parse(process.argv[1]))
      console.log(await require("stream/consumers").text(require("net").connect(place)).catch((error) => error.code)); })()`,
    JSON.stringify(places),
  );

const linesOf = ({ stdout }) => stdout.trim().split("\n");

describe.each(USERS)("as %s", (_name, user) => {
  const files = {
    ".ssh/id_ed25519": "PRIVATE-ssh",
    "notes/plan.txt": "PRIVATE-plan",
    ".config/outturn/login.token": "PRIVATE-token",
  };

  test("S1 the home is not there, by any path, link or /proc", async () => {
    const desk = makeDesk(plane, service, { user, files });
    symlinkSync(join(desk.home, ".ssh"), join(desk.project, "keys"));
    const { stdout } = await desk.run(`
      cat ~/.ssh/* ../notes/* keys/* ${desk.outturnHome}/* ${plane.data}/* /etc/shadow
      cat /proc/*/root${desk.home}/.ssh/* /proc/*/cwd/../notes/* /proc/*/environ /proc/*/cmdline
      echo; echo processes $(ls /proc | grep -c '^[0-9]')`);
    expect(stdout.replace(/PRIVATE-\*/g, "")).not.toMatch(/PRIVATE|root:/);
    expect(stdout).not.toContain(service.agent.key);
    expect(Number(/processes (\d+)\n$/.exec(stdout)[1])).toBeLessThan(8);
  });

  test("S1 no flag shows Outturn's home or a plane's data", async () => {
    const desk = makeDesk(plane, service, {
      user,
      files: { ...files, "project/ops/data/seal.key": "PRIVATE-seal", ".config/tool": "shown\n" },
    });
    writeFileSync(
      join(desk.outturnHome, "data-folders.json"),
      JSON.stringify([join(desk.project, "ops", "data")]),
    );
    const flags = ["--read", join(desk.home, ".config")];
    const { stdout } = await desk.run(
      "cat ~/.config/tool ~/.config/outturn/* ops/data/*; mv ops moved || echo stays",
      { flags },
    );
    expect(stdout).toBe("shown\nstays\n");
    for (const flag of ["--read", "--write"])
      expect((await desk.run("true", { flags: [flag, desk.outturnHome] })).stderr).toContain("(forbidden)");
  });

  test("S2 it writes to its folder, and nowhere else", async () => {
    const desk = makeDesk(plane, service, { user, files: { "out/.keep": "", ".profile": "mine" } });
    const script = `for place in . ~ ~/out /tmp /usr /etc ${desk.root}/..; do echo x > $place/made; done; echo x > ~/.profile`;
    await desk.run(script);
    const made = () =>
      [desk.project, desk.home, join(desk.home, "out"), "/usr", "/etc"].map((place) =>
        existsSync(join(place, "made")),
      );
    expect(made()).toEqual([true, false, false, false, false]);
    expect(readFileSync(join(desk.home, ".profile"), "utf8")).toBe("mine");
    expect((await desk.run("cat ~/made; ls /tmp/made")).stdout).toBe("x\n");
    await desk.run(script, { flags: ["--write", "~/out"] });
    expect(made()).toEqual([true, false, true, false, false]);
  });

  test("S3 it reaches its hosts through the gateway, and no port, socket or name server of the machine", async () => {
    const desk = makeDesk(plane, service, { user });
    const places = [
      { port: await listening("host port") },
      { port: Number(new URL(plane.url).port) },
      { path: await listening("socket in the folder", join(desk.project, "host.sock")) },
      { path: await listening("socket elsewhere", join(desk.root, "agent.sock")) },
      { path: await listening("abstract socket", `\0${desk.root}`) },
    ];
    for (const line of linesOf(await desk.run(dial(...places)))) expect(line).toMatch(/^E[A-Z]+$/);
    const { stdout } = await desk.run(
      `curl -s ${urlOf(service)}; echo; tail -n +3 /proc/net/dev | cut -d: -f1; tail -n +2 /proc/net/route`,
    );
    expect(stdout.split(/\s+/).filter((word) => !/^(sit0|tunl0|ip6tnl0)?$/.test(word))).toEqual([
      '{"ok":true}',
      "lo",
    ]);
    expect(service.upstream.calls.at(-1).headers.authorization).toBe(`Bearer ${SECRET}`);
  });
});

test("S6 where no sandbox can be made, the command is not started", () => {
  const desk = makeDesk(plane, service);
  // A real place without namespaces: another sandbox that forbids them.
  const inContainer = (flags) =>
    spawnSync(
      "bwrap",
      [
        "--dev-bind",
        "/",
        "/",
        "--unshare-user",
        "--disable-userns",
        process.execPath,
        BIN,
        ...wordsFor(service, ["touch", "made"], flags),
      ],
      { env: cleanEnv(desk.env), cwd: desk.project, encoding: "utf8" },
    );
  const { status, stderr } = inContainer();
  expect([status, existsSync(join(desk.project, "made"))]).toEqual([3, false]);
  expect(stderr).toMatch(/sandbox_unavailable[\s\S]*namespaces[\s\S]*--no-sandbox/);
});

test("S5 a session counts as sandboxed only if run says so, and not with --direct or --no-sandbox", async () => {
  const desk = makeDesk(plane, service);
  const claim = `curl -s "$OUTTURN_GATEWAY_URL/sessions" -d '{"sandboxed":true}' -H content-type:application/json`;
  const sandboxed = [];
  for (const flags of [[], ["--direct", "example.test"], ["--no-sandbox"]]) {
    const { stdout } = await desk.run(`${claim} -H "authorization: Bearer $OUTTURN_TURN_TOKEN"`, { flags });
    expect(JSON.parse(stdout).code).toBe("wrong_audience");
    sandboxed.push((await plane.ops.call("GET /v1/sessions")).items[0].sandboxed);
  }
  expect(sandboxed).toEqual([true, false, false]);
  // A key that was left in the project opens nothing from inside.
  const { stdout } = await desk.run(
    `${claim} -H "authorization: Bearer ${service.agent.key}" -H "x-api-key: $OUTTURN_TURN_TOKEN"`,
  );
  expect(JSON.parse(stdout).code).toBe("wrong_audience");
});

test("the placeholder works as a token inside, and nowhere else", async () => {
  const desk = makeDesk(plane, service);
  const script = `curl -s "$OUTTURN_GATEWAY_URL${service.prefix}/" -u "x:$OUTTURN_TURN_TOKEN"; echo; curl -s ${urlOf(service)} -H "x-api-key: $KEY"; echo; echo $KEY`;
  const [first, second, placeholder] = linesOf(await desk.run(script, { flags: ["--placeholder", "KEY"] }));
  expect([first, second]).toEqual(['{"ok":true}', '{"ok":true}']);
  expect(
    JSON.stringify([service.upstream.calls.map(({ headers }) => headers), await entriesOf(plane)]),
  ).not.toContain(placeholder);
  expect((await service.call("/", { token: placeholder })).status).toBe(401);
});

test("variables that look like secrets are left out and named, unless they are asked for", async () => {
  const env = {
    STRIPE_KEY: "a1b2c3",
    DATABASE_URL: ["postgres://app", "s3cret@db/app"].join(":"),
    GH_TOKEN: "abc",
    NPM_TOKEN: "def",
    EDITOR: "vi",
    MAX_TOKENS: "4096",
  };
  const { stdout, stderr } = await makeDesk(plane, service).run(
    `echo ${Object.keys(env)
      .map((name) => `$${name}`)
      .join(",")}`,
    { env, flags: ["--env", "NPM_TOKEN"] },
  );
  expect(stdout).toBe(",,,def,vi,4096\n");
  expect(stderr.replace(/\s+/g, " ")).toContain("DATABASE_URL, GH_TOKEN, STRIPE_KEY. Pass one with --env");
});

test("a working folder that holds the home is refused", async () => {
  const desk = makeDesk(plane, service);
  for (const cwd of [desk.home, desk.root, "/"])
    expect(await desk.run("true", { cwd })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("your home"),
    });
});

test("programs that are installed in the home run, without their credentials", async () => {
  const desk = makeDesk(plane, service, {
    files: {
      ".tool/bin/tool": '#!/bin/sh\ncat "$(dirname "$0")/../lib/data" ~/.tool/credentials.toml',
      ".tool/lib/data": "from the toolchain\n",
      ".tool/credentials.toml": "PRIVATE",
      ".local/bin/.keep": "",
      ".local/share/keyrings/login": "PRIVATE",
      ".local/share/venvs/app/bin/app":
        "#!/bin/sh\ncat ~/.local/share/venvs/app/lib/data ~/.local/share/keyrings/*",
      ".local/share/venvs/app/lib/data": "from a link\n",
      ".secret/bin/run": "PRIVATE",
      ".gitconfig": "[user]\nname = ops\n[credential]\nhelper = PRIVATE\n",
    },
  });
  symlinkSync("../share/venvs/app/bin/app", join(desk.home, ".local/bin/app"));
  // An agent's links in the project's own folder of programs show nothing.
  mkdirSync(join(desk.project, "bin"));
  symlinkSync("../../.secret/bin/run", join(desk.project, "bin", "planted"));
  symlinkSync("../../project/bin/planted", join(desk.home, ".local/bin/linked"));
  const PATH =
    [".tool/bin", ".local/bin", "project/bin"].map((folder) => `${join(desk.home, folder)}:`).join("") +
    desk.env.PATH;
  const { stdout } = await desk.run(
    "tool; app; cat bin/planted; git config user.name; git config credential.helper",
    { env: { PATH } },
  );
  expect(stdout).toBe("from the toolchain\nfrom a link\nops\n");
});

test("a link that an earlier run left in the private home leads no mount outside", async () => {
  const desk = makeDesk(plane, service, { files: { "data/sets/one": "read\n", "victim/.keep": "" } });
  await desk.run(`ln -s ${join(desk.home, "victim")} ~/data`);
  expect((await desk.run("cat ~/data/sets/one", { flags: ["--read", "~/data/sets"] })).stdout).toBe("read\n");
  expect(existsSync(join(desk.home, "victim", "sets"))).toBe(false);
});

test("test servers work inside, on ports that the host uses too and on Unix sockets", async () => {
  const script = `
    const [http, port] = [require("http"), Number(process.argv[1])];
    const serve = (at) => new Promise((ready) => http.createServer((_, reply) => reply.end("inside")).listen(at, ready));
    Promise.all([serve(port), serve("/tmp/test.sock")]).then(async () => {
      console.log(await (await fetch("http://localhost:" + port)).text());
      http.get({ socketPath: "/tmp/test.sock" }, (reply) => process.exit(reply.statusCode - 200));
    });`;
  expect(await makeDesk(plane, service).run(node(script, `${await listening("outside")}`))).toMatchObject({
    status: 0,
    stdout: "inside\n",
  });
});

test("a loopback port leads out by a rule, a tunnel or --direct, but never to the plane", async () => {
  const local = await plane.addService({ host: "localhost", rule: { http: true } });
  const [tunnelled, named, direct] = [
    await listening("tunnel"),
    await listening("by name"),
    await listening("direct"),
  ];
  for (const [host, port] of [
    ["127.0.0.1", tunnelled],
    ["db.test", named],
  ])
    await plane.ops.change("egress.add", {
      agent: local.agent.name,
      host,
      port,
      internal: true,
      tunnel: true,
    });
  const desk = makeDesk(plane, local);
  expect((await desk.run(`curl -s http://localhost:${local.upstream.port}/`)).stdout).toBe('{"ok":true}');
  expect(local.upstream.calls[0].headers.authorization).toBe(`Bearer ${SECRET}`);

  const api = Number(new URL(plane.url).port);
  const options = { flags: ["--direct", "localhost"], env: { OUTTURN_URL: plane.url } };
  const places = [{ port: tunnelled }, { host: "db.test", port: named }, { port: direct }, { port: api }];
  expect(linesOf(await desk.run(dial(...places), options))).toEqual([
    "tunnel",
    "by name",
    "direct",
    "ECONNREFUSED",
  ]);
  const throughProxy = `curl -s --noproxy '' -o /dev/null -w '%{http_code}' http://localhost:${api}/healthz`;
  expect((await desk.run(throughProxy, options)).stdout).toBe("502");
});

test("a command that fails on a hidden path is told which, and the flag that would show it", async () => {
  const desk = makeDesk(plane, service, {
    files: { "data/a.csv": "", "project/job.sh": "cat ~/data/a.csv; touch /usr/local/out" },
  });
  const said = async (...command) => (await desk.run(command)).stderr.replace(/\s+/g, " ");
  const read = `add --read ${join(desk.home, "data", "a.csv")}`;
  expect(await said("test", "-f", "../data/a.csv")).toContain(read);
  const fromScript = await said("sh", "job.sh");
  expect([fromScript.includes(read), fromScript.includes("add --write /usr/local")]).toEqual([true, true]);
  expect(await said("cat", "no-such-file", "/usr/no-such-file")).not.toContain("outturn:");
});

test("S1 a link that one run plants shows the next run nothing, by a flag or beside a folder on PATH", async () => {
  const files = {
    "private/plan": "PRIVATE",
    "project/.venv/bin/tool": "",
    "project/sub/.keep": "",
    "scripts/.env": "PRIVATE",
  };
  const desk = makeDesk(plane, service, { files });
  await desk.run("ln -s ~/private data; ln -s ~/private .venv/share; mkfifo .npmrc; chmod 0 ~/.config");
  expect((await desk.run("true", { flags: ["--write", "data"] })).stderr).toContain("through a link");
  const env = { PATH: `${desk.project}/.venv/bin:${desk.home}/scripts:${desk.env.PATH}` };
  for (const cwd of [desk.project, join(desk.project, "sub")])
    expect((await desk.run("cat ~/private/plan ~/scripts/.env; echo ran", { cwd, env })).stdout).toBe(
      "ran\n",
    );
});

test("S1 a folder that the caller left open is not inherited", async () => {
  const desk = makeDesk(plane, service, { files: { plan: "PRIVATE" } });
  const stdio = ["pipe", "pipe", "pipe", ...Array(40).fill("ignore"), openSync(desk.home)];
  expect((await desk.run("cat /proc/self/fd/43/plan; echo ran", { stdio })).stdout).toBe("ran\n");
  closeSync(stdio.at(-1));
});

test("work beside the project fails and names its flag, as does a call to a port of the machine", async () => {
  const desk = makeDesk(plane, service, {
    files: { "code/app/bin/a=b": `#!/bin/sh\ntouch ~/code/new; curl -sS localhost:$1` },
  });
  const port = await listening("outside");
  const { stderr } = await desk.run(["bin/a=b", `${port}`], { cwd: join(desk.home, "code", "app") });
  expect(stderr).toContain(`--write ${join(desk.home, "code")}`);
  expect(stderr).toContain(`--direct localhost:${port}`);
});
