import { createHash, randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { atEnd, scratchFolder } from "../../support/command.js";
import { entriesOf, SECRET, startEgressPlane } from "../../support/egress.js";
import { addGatedService, approve, firstWaiting } from "../../support/gates.js";
import { describeWithPrograms } from "../../support/programs.js";
import { node, run, urlOf } from "../../support/run.js";
import { startUpstream } from "../../support/upstream.js";

const echoKey = ({ headers }, response) => response.end(`You sent ${headers.authorization}`);

let plane;
let books;

beforeAll(async () => {
  // Every name, GitHub's too, leads to a mock on loopback.
  plane = await startEgressPlane({ resolver: async () => ["127.0.0.1"] });
  books = await addGatedService(plane, { handler: echoKey, rule: { wait: "1m" } });
});

async function expectCredentialedCall(commandFor, service = books, options = {}) {
  const path = `/${randomBytes(4).toString("hex")}?q=a%2Fb`;
  const { status, stdout, stderr } = await run(plane, service, commandFor(urlOf(service, path)), options);
  expect([status, stderr, stdout.trim()]).toEqual([0, "", "You sent «redacted»"]);
  const call = service.upstream.calls.at(-1);
  expect(call).toMatchObject({ path, headers: { authorization: `Bearer ${SECRET}` } });
  expect(JSON.stringify(call.headers)).not.toMatch(/outturn|proxy|eyJ/i);
  const read = { type: "call.read", agent: service.agent.name, path: path.split("?")[0] };
  expect(await entriesOf(plane)).toContainEqual(expect.objectContaining(read));
}

const FETCH = "fetch(process.argv[1]).then((reply) => reply.text()).then(console.log)";

test("Node's fetch makes a credentialed HTTPS call", () => expectCredentialedCall((url) => node(FETCH, url)));

test("so does node:https, with an agent of the program's own", () =>
  expectCredentialedCall((url) =>
    node(
      "https.get(process.argv[1], { agent: new https.Agent() }, (reply) => reply.pipe(process.stdout))",
      url,
    ),
  ));

test("an inherited NO_PROXY or ALL_PROXY does not lead around the gateway", () =>
  expectCredentialedCall((url) => node(FETCH, url), books, {
    env: { no_proxy: "*", ALL_PROXY: "socks5://none" },
  }));

describeWithPrograms(["python3"], "Python", () => {
  const script = `
import ssl, sys, urllib.request
context = ssl.create_default_context()
context.verify_flags |= ssl.VERIFY_X509_STRICT
assert urllib.request.urlopen(sys.argv[1], context=context).status == 200
print(urllib.request.urlopen(sys.argv[1]).read().decode())`;

  test("urllib makes a credentialed HTTPS call, also with 3.13's strict certificate checks", () =>
    expectCredentialedCall((url) => ["python3", "-c", script, url]));
});

describeWithPrograms(["curl"], "curl", () => {
  test("makes a credentialed HTTPS call", () => expectCredentialedCall((url) => ["curl", "-sS", url]));

  test.each(["localhost", "127.0.0.1"])("and to a rule for %s", async (host) =>
    expectCredentialedCall((url) => ["curl", "-sS", url], await plane.addService({ host, handler: echoKey })),
  );

  test("a placeholder stands in for a key, and goes no further than the gateway", () =>
    expectCredentialedCall(
      (url) => ["sh", "-c", 'curl -sS -H "Authorization: token $GH_TOKEN" "$0"', url],
      books,
      {
        flags: ["--placeholder", "GH_TOKEN"],
        env: { GH_TOKEN: "the real one" },
      },
    ));

  test("the gateway's own address still works", () =>
    expectCredentialedCall((url) => [
      ...["sh", "-c", 'curl -sS -H "X-Api-Key: $OUTTURN_TURN_TOKEN" "$OUTTURN_GATEWAY_URL/to/$0"'],
      url.replace("https://", ""),
    ]));

  test("a gated write waits for a person, and is sent once, whole", async () => {
    const [cwd, before] = [scratchFolder(), books.upstream.calls.length];
    const body = JSON.stringify({ customer: "c1", amount: 5, memo: "long ".repeat(250_000) });
    writeFileSync(join(cwd, "charge.json"), body);
    const curl = ["curl", "-fsS", "-H", "content-type: application/json", "-d", "@charge.json"];
    const running = run(plane, books, [...curl, urlOf(books, "/charges")], { cwd });
    const { id } = await firstWaiting(plane.ops, books);
    expect(books.upstream.calls).toHaveLength(before);
    await approve(plane.ops, id);
    expect((await running).status).toBe(0);
    expect(books.upstream.calls.slice(before).map((call) => call.body.toString() === body)).toEqual([true]);
  });

  test("a host with no rule is refused, and the reason is told when curl hides it", async () => {
    const other = await plane.addService();
    const { status, stderr } = await run(plane, books, [
      "curl",
      "-fsS",
      "-H",
      "Prefer: wait=2",
      urlOf(other),
    ]);
    expect(status).toBe(22);
    expect(stderr).toContain(`${other.host} has no rule, and waits for a person`);
    expect(stderr).toContain(
      `outturn egress add ${other.host}:${other.upstream.port} --agent ${books.agent.name}`,
    );
    expect(other.upstream.connections).toBe(0);
  });

  test("a client that does not trust the authority, or a refused upload, spoils nothing for the next", async () => {
    const script = `curl -s --cacert "$1" "$0"; echo $?
      head -c 9000000 /dev/zero | curl -s -o /dev/null -w "%{http_code}\\n" -X POST -H "Content-Type: application/json" -T - "$0charges"
      curl -s "$0"`;
    const { stdout } = await run(plane, books, ["sh", "-c", script, urlOf(books), plane.authority.caFile], {
      read: [plane.authority.caFile],
    });
    expect(stdout).toBe("60\n413\nYou sent «redacted»");
  });

  test("a large reply arrives whole after a redirect, which keeps the host's own address", async () => {
    const [cwd, bytes] = [scratchFolder(), randomBytes(5_000_000)];
    const files = await plane.addService();
    files.upstream.handler = ({ path }, response) =>
      path === "/old"
        ? response.writeHead(302, { location: urlOf(files, "/new") }).end()
        : response.writeHead(200, { "content-type": "application/octet-stream" }).end(bytes);
    const curl = ["curl", "-fsSL", "-o", "got", "-w", "%{url_effective}", urlOf(files, "/old")];
    expect((await run(plane, files, curl, { cwd })).stdout).toBe(urlOf(files, "/new"));
    const digest = (data) => createHash("sha256").update(data).digest("hex");
    expect(digest(readFileSync(join(cwd, "got")))).toBe(digest(bytes));
  });

  test("a rule for plain HTTP works from curl, fetch and node:http", async () => {
    const plain = await plane.addService({ rule: { http: true } });
    const script = 'curl -fsS "$0" && "$1" -e "$2" "$0"';
    const inNode = `${FETCH}.then(() => http.get(process.argv[1], (reply) => reply.resume()))`;
    const url = urlOf(plain).replace("https", "http");
    expect((await run(plane, plain, ["sh", "-c", script, url, process.execPath, inNode])).status).toBe(0);
    expect(plain.upstream.calls.map(({ headers }) => headers.authorization)).toEqual(
      Array(3).fill(`Bearer ${SECRET}`),
    );
  });

  test("a direct host is reached with its own certificate and no credential, and only at the port named", async () => {
    const [named, other] = [
      await startUpstream({ tls: plane.authority.issue(), handler: echoKey }),
      await startUpstream({ tls: plane.authority.issue() }),
    ];
    atEnd(named.close);
    atEnd(other.close);
    const { stdout } = await run(plane, books, ["curl", "-sS", named.url, other.url], {
      flags: ["--direct", `127.0.0.1:${named.port}`],
      env: { SSL_CERT_FILE: plane.authority.caFile },
    });
    expect(stdout).toBe("You sent undefined");
    expect(other.connections).toBe(0);
  });
});

describeWithPrograms(["curl", "wget"], "a direct host whose authority is named in a settings file", () => {
  test.each([
    ["cafile", () => `cafile = ${plane.authority.caFile}`],
    ["ca", () => `ca[]=${JSON.stringify(plane.authority.ca)}`],
  ])(
    "stays trusted by curl, wget and npm with %s, as the run is, and by nothing else",
    async (_, setting) => {
      const [HOME, named] = [scratchFolder(), await startUpstream({ tls: plane.authority.issue() })];
      atEnd(named.close);
      const registry = await plane.addService();
      writeFileSync(join(HOME, ".npmrc"), `${setting()}\nfetch-retries=0\nupdate-notifier=false`);
      writeFileSync(join(HOME, ".wgetrc"), `ca-certificate = ${plane.authority.caFile}`);
      writeFileSync(join(HOME, ".curlrc"), `silent\nnoproxy = *\ncacert = "${plane.authority.caFile}"`);
      const script = `for url in "$0" "$1"; do curl "$url"; wget -qO- "$url"; npm ping --registry "$url"; done
      node -e 'fetch(process.argv[1]).catch(({ cause }) => console.log(cause.code))' "$0"`;
      const { stdout } = await run(plane, registry, ["sh", "-ec", script, named.url, urlOf(registry)], {
        flags: ["--direct", `127.0.0.1:${named.port}`],
        env: { HOME, npm_config_update_notifier: "false" },
      });
      expect(stdout).toBe(`${'{"ok":true}'.repeat(4)}UNABLE_TO_VERIFY_LEAF_SIGNATURE\n`);
      expect([named.calls.length, registry.upstream.calls.length]).toEqual([3, 3]);
    },
  );
});
