// Real clients do their usual job twice, directly and under `outturn run`, and must get the same bytes.
import { execFile } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { promisify } from "node:util";
import { beforeAll, expect, test } from "vitest";
import { encodeTrustStore } from "../../../src/lib/enforce/run/pkcs12.ts";
import { atEnd, cleanEnv, ROOT, scratchFolder } from "../../support/command.js";
import { SECRET, startEgressPlane } from "../../support/egress.js";
import { approve, firstWaiting } from "../../support/gates.js";
import { gitServer } from "../../support/git.js";
import { describeWithPrograms } from "../../support/programs.js";
import { run, urlOf } from "../../support/run.js";
import { startProxy, startUpstream } from "../../support/upstream.js";
import * as sites from "./sites.js";

const { NOTES, RELEASE, SETTINGS } = sites;
const JOBS = join(import.meta.dirname, "jobs");
const GIT_PROBE = Buffer.from("0000");
const execute = promisify(execFile);
const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

let plane;
let agent;
let localhost;
let downloads;
let storage;

/** One service twice: `direct` on localhost, and behind the gateway. `handlerFor` is told which it is. */
async function addSite(handlerFor, options) {
  const direct = await startUpstream({ tls: localhost, handler: handlerFor("direct") });
  atEnd(direct.close);
  const service = await plane.addService({ agent, handler: handlerFor("run"), ...options });
  const origins = { direct: `https://localhost:${direct.port}`, run: urlOf(service, "") };
  return { ...service, origins, upstreams: { direct, run: service.upstream } };
}

beforeAll(async () => {
  // Every name, GitHub's too, leads to a mock on loopback.
  plane = await startEgressPlane({ resolver: async () => ["127.0.0.1"] });
  agent = await plane.addAgent("coder");
  localhost = plane.authority.issue();
  storage = await addSite(() => sites.storage, { credential: null });
  downloads = await addSite((side) => sites.downloads(storage.origins[side]));
});

const hashesOf = (folder) =>
  Object.fromEntries(
    readdirSync(folder, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name))
      .map((file) => [relative(folder, file), sha256(readFileSync(file))]),
  );

/**
 * Runs a shell script both ways, with the site as $ORIGIN, and compares its output, the files that it leaves
 * and the requests that the site got. `files` are among those it must leave. `home` is written to its home,
 * and `meanwhile` is what a person does during the run.
 */
async function expectSameResult(site, script, { files, home = {}, read = [], env, directEnv, meanwhile }) {
  async function resultOf(side, start) {
    const [cwd, HOME] = [scratchFolder(), scratchFolder()];
    for (const [name, content] of Object.entries(home)) writeFileSync(join(HOME, name), content);
    const { calls } = site.upstreams[side];
    calls.length = 0;
    const variables = { HOME, JOBS, ORIGIN: site.origins[side], API_KEY: SECRET, ...env };
    const { stdout } = await start(["sh", "-ec", script], cwd, variables);
    // The gateway answers git's probe itself.
    const requests = calls
      .filter(({ body }) => !body.equals(GIT_PROBE))
      .map(({ method, path, body }) => `${method} ${path} ${sha256(body)}`)
      .sort();
    return { stdout, files: hashesOf(cwd), requests };
  }
  const { caFile } = plane.authority;
  const trust = {
    SSL_CERT_FILE: caFile,
    CURL_CA_BUNDLE: caFile,
    GIT_SSL_CAINFO: caFile,
    NODE_EXTRA_CA_CERTS: caFile,
  };
  const direct = await resultOf("direct", ([program, ...words], cwd, variables) =>
    execute(program, words, { cwd, env: cleanEnv({ ...variables, ...trust, ...directEnv }) }),
  );
  const expected = Object.entries(files).map(([name, content]) => [name, sha256(content)]);
  expect(direct.files).toMatchObject(Object.fromEntries(expected));

  const underRun = await resultOf("run", async (command, cwd, variables) => {
    const shown = [ROOT, ...read, ...Object.keys(home).map((name) => `~/${name}`)];
    const options = { cwd, env: variables, read: shown, flags: ["--placeholder", "API_KEY"] };
    const [result] = await Promise.all([run(plane, site, command, options), meanwhile?.()]);
    expect(result.status, result.stderr).toBe(0);
    return result;
  });
  expect(underRun).toEqual(direct);
}

describeWithPrograms(["curl"], "curl", () => {
  test("follows a signed link, resumes a download and keeps a .tar.gz as it is stored", () =>
    expectSameResult(
      downloads,
      `curl -fsSL -o release "$ORIGIN/release" -o notes.tar.gz "$ORIGIN/notes.tar.gz"
       head -c 1000 release > resumed
       curl -fsSL -C - -o resumed -w "%{http_code} %{size_download}" "$ORIGIN/release"`,
      { files: { release: RELEASE, resumed: RELEASE, "notes.tar.gz": NOTES } },
    ));
});

describeWithPrograms(["wget"], "wget", () => {
  test("does the same, and keeps the settings of its wgetrc", () =>
    expectSameResult(
      downloads,
      `wget -nv "$ORIGIN/release" "$ORIGIN/notes.tar.gz"
       head -c 1000 saved/release > resumed
       wget -nv -c -O resumed "$ORIGIN/release"`,
      {
        home: {
          ".wgetrc": `dir_prefix = saved\nuse_proxy = off\nca_certificate = ${plane.authority.caFile}`,
        },
        files: { "saved/release": RELEASE, resumed: RELEASE, "saved/notes.tar.gz": NOTES },
      },
    ));
});

test("Node's fetch and https follow signed links, in a header and in a body", () =>
  expectSameResult(downloads, 'node "$JOBS/download.js" "$ORIGIN"', {
    files: {
      "fetch-release": RELEASE,
      "https-release": RELEASE,
      "fetch-notes.tar.gz": SETTINGS,
      "https-notes.tar.gz": NOTES,
    },
  }));

describeWithPrograms(["java", "javac"], "Java", () => {
  test("downloads with HttpURLConnection and HttpClient", async () => {
    const folder = scratchFolder();
    await execute("javac", ["-J-XX:TieredStopAtLevel=1", "-d", folder, join(JOBS, "Download.java")]);
    writeFileSync(join(folder, "trust.p12"), encodeTrustStore([plane.authority.ca]));
    await expectSameResult(downloads, 'java -XX:TieredStopAtLevel=1 Download "$ORIGIN"', {
      // The run's files go in a folder whose name Java must not split.
      env: { CLASSPATH: folder, TMPDIR: mkdtempSync(join(folder, "ops's files ")) },
      read: [folder],
      directEnv: { JAVA_TOOL_OPTIONS: `-Djavax.net.ssl.trustStore=${join(folder, "trust.p12")}` },
      files: { "connection-release": RELEASE, "client-release": RELEASE, "client-notes.tar.gz": NOTES },
    });
  });
});

describeWithPrograms(["python3"], "Python", () => {
  test("keeps a session's cookie", () =>
    expectSameResult(downloads, 'python3 "$JOBS/session.py" "$ORIGIN"', {
      files: { basket: "Served by lb=node7", release: RELEASE },
    }));
});

describeWithPrograms(["python3", "pip3"], "pip", () => {
  test("installs a wheel, with a cert in its pip.conf", async () => {
    const index = sites.pythonIndex();
    await expectSameResult(
      await addSite(() => index),
      `PIP_CONFIG_FILE=~/pip.conf pip3 install -q --disable-pip-version-check --no-compile --retries 0 \
         --target . --index-url "$ORIGIN/simple" sample`,
      {
        home: { "pip.conf": `[global]\ncert = ${plane.authority.caFile}\n` },
        // pip prefers this to the cert in its settings.
        directEnv: { CURL_CA_BUNDLE: undefined },
        files: { "sample/settings.yml": SETTINGS },
      },
    );
  });
});

test("npm installs a package that depends on cookie, with a cafile and a proxy in its npmrc", async () => {
  const registry = sites.npmRegistry();
  const proxy = await startProxy();
  atEnd(proxy.close);
  await expectSameResult(
    await addSite(() => registry),
    `echo '{"name":"app"}' > package.json
     npm install --registry "$ORIGIN" --no-audit --no-update-notifier --omit-lockfile-registry-resolved \
       --fetch-retries 0 web >&2`,
    {
      home: { ".npmrc": `cafile=${plane.authority.caFile}\nhttps-proxy=${proxy.url}\nnoproxy=test\n` },
      files: {
        "node_modules/cookie/settings.yml": SETTINGS,
        "node_modules/jsonwebtoken/settings.yml": SETTINGS,
      },
    },
  );
});

describeWithPrograms(["git"], "git", () => {
  test("clones, and pushes 12 MB with one approval", async () => {
    const root = scratchFolder();
    const env = {
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_TERMINAL_PROMPT: "0",
      ...Object.fromEntries(
        ["AUTHOR", "COMMITTER"].flatMap((role) => [
          [`GIT_${role}_NAME`, "ops"],
          [`GIT_${role}_EMAIL`, "ops@example.com"],
          [`GIT_${role}_DATE`, "2027-01-01T00:00:00Z"],
        ]),
      ),
      DATA: join(root, "data.bin"),
    };
    const serverEnv = cleanEnv({ ...env, HOME: root });
    const shell = (script) => execute("sh", ["-ec", script], { cwd: root, env: serverEnv });
    writeFileSync(env.DATA, randomBytes(12_000_000));
    writeFileSync(join(root, "settings.yml"), SETTINGS);
    await shell(`git init -b main; git add settings.yml; git commit -m first
      git clone --bare . direct/app.git; git clone --bare . run/app.git`);
    const hub = await addSite((side) => gitServer(join(root, side), serverEnv), {
      host: "github.com",
      credential: { prefix: undefined, basic: "x-access-token" },
      rule: { wait: "1m" },
    });
    await plane.ops.signed(["skills", "publish", "builtin:github", "--writes"]);

    await expectSameResult(
      hub,
      `git clone -q "$ORIGIN/acme/app.git" .
       cp "$DATA" .; git add .; git commit -qm second; git push -q
       git ls-remote origin; rm -rf .git`,
      {
        env,
        read: [env.DATA],
        home: { ".gitconfig": "[core]\ncompression = 0\n" },
        directEnv: {
          GIT_CONFIG_COUNT: "1",
          GIT_CONFIG_KEY_0: "http.extraHeader",
          GIT_CONFIG_VALUE_0: `Authorization: Basic ${btoa(`x-access-token:${SECRET}`)}`,
        },
        files: { "settings.yml": SETTINGS },
        // A second card would get no answer, and the push would fail.
        async meanwhile() {
          const { id } = await firstWaiting(plane.ops, hub);
          expect((await shell("git -C run/app.git log --format=%s")).stdout).toBe("first\n");
          await approve(plane.ops, id);
        },
      },
    );
  });
});

test.each([
  ["openai", sites.openAi, {}],
  ["anthropic", sites.anthropic, { header: "x-api-key", prefix: undefined }],
])(
  "the %s SDK streams a tool call that holds sample passwords, and sends it back",
  async (name, handler, credential) => {
    const site = await addSite(() => handler, { host: `api.${name}.com`, credential });
    await plane.ops.signed(["skills", "publish", `builtin:${name}`]);
    await expectSameResult(site, `node "$JOBS/${name}.js" "$ORIGIN"`, {
      files: { "settings.yml": SETTINGS },
    });
  },
);
