import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { compareSkills } from "../../src/lib/skills/compare.ts";
import { globMatches, globsOverlap } from "../../src/lib/skills/glob.ts";
import { classifyHttp, classifyTool, governsTool, vetPath } from "../../src/lib/skills/match.ts";
import { conflictBetween } from "../../src/lib/skills/overlap.ts";
import { parseSkill } from "../../src/lib/skills/parse.ts";
import { filesOf, gate, outcomeOf, refusalOf, SEEDED, versionOf } from "../support/skills.js";

const books = parseSkill(
  filesOf({
    search: { read: ["POST /customers/search", "POST /projects/{id}/search", "POST /api/chat.list"] },
    any_customer_call: { read: "POST /customers/{id}/{verb}" },
    erase: gate(["POST /customers/{id}/erase", "POST /api/chat.delete"]),
    charge: gate("POST /charges"),
    export: gate("GET /admin/export"),
    call: gate("POST /Calls/{sid}.json"),
    write_file: gate("PUT /files/{path...}"),
    write_key: gate("PUT /files/keys/{name}"),
    mail: gate("DELETE /users/{address}"),
    payroll: { read: "GET /payroll", scope: "payroll:read" },
    order: gate("POST /orders"),
    order_slash: gate("POST /orders/"),
  }),
);

describe("HTTP calls", () => {
  test.each([
    ["GET /anything?x=../..", "read"],
    ["HEAD /", "read"],
    ["OPTIONS /anything", "write"],
    ["POST /customers/search", "read"],
    ["POST /customers/Search", "write"],
    ["POST /api/chat.list", "read"],
    ["POST /customers/7/show", "read"],
    ["POST /customers/7/erase", "erase"],
    ["post /%63harges", "charge"],
    ["HEAD /admin/export", "export"],
    ["PUT /files/a/b.txt", "write_file"],
    ["PUT /files/keys/a", "write_file write_key"],
    ["POST /orders/", "order order_slash"],
    ["GET /projects/group%2Fproject/issues", "read"],
    ["POST /projects/group%2Fproject/search", "write"],
    ["DELETE /users/a.b+c@example.com", "mail"],
    ["GET /files/100%25/caf%C3%A9;v=2/main...next/.github/", "read"],
  ])("%s is %s", (call, outcome) => expect(outcomeOf(books, call)).toBe(outcome));

  test("gives decoded path parameters, and the operations whose scope applies", () => {
    const paramsOf = (method, path) => classifyHttp(books, { method, path }).gates[0].params;
    expect(paramsOf("DELETE", "/users/a%40example.com")).toEqual({ address: "a@example.com" });
    expect(paramsOf("PUT", "/files/a/b")).toEqual({ path: "a/b" });
    expect(paramsOf("POST", "/Calls/CA1.json")).toEqual({ sid: "CA1" });
    expect(classifyHttp(books, { method: "HEAD", path: "/payroll" }).operations[0].scope).toBe(
      "payroll:read",
    );
  });

  test("W2: a method override makes a write, and meets the gates of that method", () => {
    for (const name of ["X-HTTP-Method-Override", "x-http-method", "x_method_override"]) {
      expect(outcomeOf(books, "GET /charges", { [name]: "post" })).toBe("charge");
    }
    expect(outcomeOf(books, "POST /customers/search?a=1&%5Fmethod=DELETE")).toBe("write");
    expect(outcomeOf(undefined, "GET /?_method=PUT")).toBe("write");
    expect(outcomeOf(books, "GET /?_method=PUT", { "x-http-method": "POST" })).toBe("ambiguous_request");
  });

  test("a name that starts with a dot reaches its own gate, but a bare format ending is refused", () => {
    const skill = parseSkill(filesOf({ all: gate("DELETE /labels"), one: gate("DELETE /labels/{name}") }));
    expect(outcomeOf(skill, "DELETE /labels/.NET")).toBe("one");
    expect(outcomeOf(skill, "DELETE /labels/.json")).toBe("ambiguous_request");
  });

  test("a parameter of several segments can stand in the middle of a path", () => {
    const skill = parseSkill(filesOf({ protect: gate("PUT /branches/{name...}/protection") }));
    const path = "/branches/a/protection/b/protection";
    expect(classifyHttp(skill, { method: "PUT", path }).gates[0].params).toEqual({ name: "a/protection/b" });
    expect(outcomeOf(skill, "PUT /branches/protection")).toBe("write");
    expect(outcomeOf(skill, "PUT /branches/a/b/Protection")).toBe("ambiguous_request");
  });

  test.each([
    ...`/Admin/export /admin/export/ //admin//export /admin%2Fexport /admin%252fexport /admin%5Cexport
        /admin;a=b/export /admin/export;a /admin/export%3Ba /admin/export.json /admin/export.tar.gz /admin/export.
        /admin/export/.json /admin/export%20 /admin/export%3Fa /admin/%2565xport /adm%C4%B1n/export
        /admin%EF%BC%8Fexport /admin/;/export /admin;a%2Fb/export /PAYROLL`
      .split(/\s+/)
      .map((path) => `GET ${path}`),
    "POST /Calls/CA1",
    "POST /Calls/CA1.xml",
    "POST /customers/7/ERASE",
    "POST /customers/%20/Erase",
    "POST /customers//erase",
    "POST /api/chat.delete.json",
    "PUT /files/Keys/a",
  ])("W5: %s cannot slip past its gate", (call) => expect(outcomeOf(books, call)).toBe("ambiguous_request"));

  test.each(
    "a /a/../b /a/. /%2e%2E/b /%252e%252e /a%2F..%2Fb /..;/b /a\\b /a#b /%00 /%zz /%c0%af /é /%252561".split(
      " ",
    ),
  )("W5: %s is refused whatever the skill", (path) =>
    expect(refusalOf(() => vetPath(path)).code).toBe("ambiguous_request"),
  );

  test("W5: no mix of disguises gets a gated path through", async () => {
    const hex = (letter) => `%${letter.charCodeAt(0).toString(16)}`;
    const word = (text) =>
      fc
        .tuple(...[...text].map((one) => fc.constantFrom(one, one, one.toUpperCase(), hex(one))))
        .map((letters) => letters.join(""));
    const slash = fc.constantFrom("/", "//", "%2F", "%5c", "%252F", ";x/", "/./", "./", "%20/");
    const ending = fc.constantFrom("", "/", ".json", ";x", "%23", "%20", ".xml/", "?a");
    await fc.assert(
      fc.property(fc.tuple(word("admin"), slash, word("export"), ending), (pieces) => {
        expect(["export", "ambiguous_request"]).toContain(outcomeOf(books, `GET /${pieces.join("")}`));
      }),
      SEEDED,
    );
  });
});

describe("tool calls", () => {
  const coding = parseSkill(
    filesOf(
      {
        status: { read: ["shell git status", "shell git log [--oneline -n --format=*] ...", "shell ls ..."] },
        list: { read: "tool mcp__ops__list_*" },
        secrets: gate(["tool mcp__ops__list_secrets", "shell ls vault"]),
      },
      { tools: ["Bash", "Write", "mcp__ops__*"] },
    ),
  );
  const kindOf = (command, rest, tool = "Bash") => classifyTool(coding, tool, { command, ...rest }).kind;

  test("a gate beats a read, and an unlisted tool is a write", () => {
    expect(classifyTool(coding, "mcp__ops__list_alerts", {}).kind).toBe("read");
    expect(classifyTool(coding, "mcp__ops__list_secrets", {}).gates).toHaveLength(1);
    expect(classifyTool(coding, "mcp__ops__reboot", null)).toEqual({
      kind: "write",
      operations: [],
      gates: [],
    });
    expect([governsTool(coding, "mcp__ops__x"), governsTool(coding, "Read")]).toEqual([true, false]);
  });

  test.each([
    "git status",
    " git  'status'\n",
    "git log --oneline -n 5 HEAD~2",
    `git log --format='%h $x; |' "a b"`,
  ])("%j is a read", (command) =>
    expect(kindOf(command, { description: "Look", run_in_background: false })).toBe("read"),
  );

  test.each([
    ...[
      "| tee a",
      "> a",
      "2>a",
      ">&a",
      "2>/dev/null/a",
      "&>/dev/null",
      "|& ls",
      "&& ls &",
      "&& (ls)",
      "&& ! ls",
      "| ls >a",
      "< a",
      "<<< a",
      "; rm a",
      "&& rm a",
      "|| rm a",
      "&",
      "\nrm a",
      "\rrm a",
      "# a",
      ")",
    ],
    ...[
      "$(rm a)",
      "`rm a`",
      '"$(rm a)"',
      "$HOME",
      '"$HOME"',
      "$((1))",
      "<(rm a)",
      "*",
      "{a,b}",
      "~",
      "=ls",
      "'a",
    ],
    ...[
      "--output=a",
      "'--output=a'",
      '-"-output"=a',
      "\\--output=a",
      "$'--output=a'",
      "--oneline=a",
      "-- -p",
      "a(e:x:)",
    ],
  ])("T4: git log %j is a write", (rest) => expect(kindOf(`git log ${rest}`)).toBe("write"));

  test.each(
    [
      ...[
        "",
        "git",
        "git status a",
        "git statusx",
        "git -c a=b status",
        "A=b git status",
        "./git status",
        ">a ls",
      ],
      ...[
        "(git status)",
        "! git status",
        "time git status",
        "ls vault",
        "ls vault a",
        "(".repeat(5000),
        ["ls"],
      ],
    ].map((command) => [command]),
  )("T4: command %# is a write", (command) => expect(kindOf(command)).toBe("write"));

  test("a harmless command does not excuse another tool, or other arguments", () => {
    expect(kindOf("git status", {}, "Write")).toBe("write");
    expect(kindOf("git status", {}, "mcp__ops__reboot")).toBe("write");
    expect(kindOf("git status", { run_in_background: true })).toBe("write");
  });
});

describe("two skills", () => {
  test("G5: cannot share a host or a tool", () => {
    const claims = (hosts, tools) => ({ hosts, tools });
    expect(conflictBetween(books, books)).toBe("host books.example.com");
    expect(conflictBetween(claims([], ["mcp__a__*"]), claims([], ["*_delete"]))).toBe(
      "tool mcp__a__* (as *_delete)",
    );
    expect(conflictBetween(claims(["a"], ["mcp__a__*"]), claims(["b"], ["mcp__ab__*"]))).toBeUndefined();
  });

  test("globs overlap exactly when some name matches both", async () => {
    const names = [""];
    for (const name of names) if (name.length < 8) names.push(`${name}a`, `${name}b`);
    const glob = fc.string({ unit: fc.constantFrom("a", "b", "*"), minLength: 1, maxLength: 4 });
    await fc.assert(
      fc.property(glob, glob, (a, b) => {
        const shapeOf = (text) => new RegExp(`^${text.replaceAll("*", ".*")}$`);
        const ofA = names.filter((name) => shapeOf(a).test(name));
        expect(names.filter((name) => globMatches(a, name))).toEqual(ofA);
        expect(globsOverlap(a, b)).toBe(ofA.some((name) => shapeOf(b).test(name)));
      }),
      SEEDED,
    );
  });
});

test("when nothing is said to loosen, no call becomes a read or loses a gate or a scope", async () => {
  const paths = ["/a", "/A", "/a/", "/a.json", "/b", "/a/b", "/b/b"];
  const spell = (some) => ["GET", "POST"].flatMap((method) => some.map((path) => `${method} ${path}`));
  const patterns = fc.subarray(spell([...paths, "/{x}", "/a/{x}", "/{x...}"]), {
    minLength: 1,
    maxLength: 2,
  });
  const operation = fc.record(
    {
      read: patterns,
      scope: fc.constantFrom("x", "y"),
      approval: fc.record({ requires: fc.constant("act"), matches: patterns, auto: fc.constant("never") }),
    },
    { requiredKeys: [] },
  );
  const key = fc.constantFrom("read", "scope", "approval");
  let compared = 0;
  await fc.assert(
    fc.property(operation, operation, operation, key, (one, two, donor, changed) => {
      const before = versionOf(filesOf({ one, two }));
      const after = versionOf(filesOf({ one, two: { ...two, [changed]: donor[changed] } }));
      if (compareSkills(before, after).loosens) return;
      compared += 1;
      for (const call of spell(paths)) {
        if (outcomeOf(after.skill, call) === "ambiguous_request") continue;
        const [method, path] = call.split(" ");
        const now = classifyHttp(after.skill, { method, path });
        const guards = ({ gates, operations }) => [
          ...gates.map((match) => match.operation.name),
          ...operations.flatMap(({ scope }) => scope ?? []),
        ];
        if (outcomeOf(before.skill, call) === "ambiguous_request") {
          expect(guards(now)).not.toEqual([]);
          continue;
        }
        const was = classifyHttp(before.skill, { method, path });
        if (was.kind === "write") expect(now.kind).toBe("write");
        expect(guards(now)).toEqual(expect.arrayContaining(guards(was)));
      }
    }),
    { ...SEEDED, numRuns: 500 },
  );
  expect(compared).toBeGreaterThan(100);
});
