import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { planePorts } from "../../src/lib/enforce/sandbox/plane-places.ts";
import { PostgresUrl } from "../../src/lib/net/postgres-url.ts";
import { scratchFolder } from "../support/command.js";

const parse = (rest) => new PostgresUrl(`postgres://${rest}`);
const FULL = "authority and name";

test.each([
  ["u:p@db.example.com/x", [["db.example.com", 5432, FULL]]],
  ["u:p@db.example.com/x?sslmode=", [["db.example.com", 5432, FULL]]],
  ["u:p@localhost:6/x?host=localhost&host=db.example.com", [["db.example.com", 6, FULL]]],
  [
    "u@[::1]:6,db.example.com/x",
    [
      ["::1", 6, "off"],
      ["db.example.com", 5432, FULL],
    ],
  ],
  [
    "/x?host=a,b&port=6",
    [
      ["a", 6, FULL],
      ["b", 6, FULL],
    ],
  ],
  [
    "?dbname=x&host=/run/Db,b&port=6,7&sslmode=require",
    [
      ["/run/Db", 6, "off"],
      ["b", 7, FULL],
    ],
  ],
  ["u@%2Frun%2FDb:6/x", [["/run/Db", 6, "off"]]],
  [
    "u@/x",
    [
      ["/var/run/postgresql", 5432, "off"],
      ["localhost", 5432, "off"],
    ],
  ],
  ["localhost/x?ssl=true", [["localhost", 5432, FULL]]],
])("the hosts of postgres://%s", (rest, hosts) => {
  expect(parse(rest).hosts.map(Object.values)).toEqual(hosts);
});

test("a password is decoded for the driver, kept as written, and taken out of errors", () => {
  const text = ["postgresql://o%20p", "a%2Fb+c@d%@h/my%20db"].join(":");
  const url = new PostgresUrl(` ${text}\r\n`);
  expect(url.reveal()).toBe(text);
  expect(url.revealParameters()).toMatchObject({ user: "o p", password: "a/b+c@d%", dbname: "my db" });
  expect(url.describe(new Error("a/b+c@d% or a%2Fb+c@d%"))).toBe("«redacted» or «redacted»");
});

test.each([
  ["u:1/hunter2@h/x", "looks like"],
  ["u:1?hunter2@h/x", "looks like"],
  ["u:hunter2#@h/x", "looks like"],
  ["u:hunter2/x", "looks like"],
  ["h:70000/x", "looks like"],
  ["/x?host=a,b,c&port=1,2", "one port for all"],
  ["h/x?sslmode=hunter2", "must be one of"],
  ["h/x?sslrootcert=system&sslmode=disable", "needs sslmode=verify-full"],
  ["h/x?sslmode=verify-ca&uselibpqcompat=true", "needs sslrootcert"],
  ["h/x?target_session_attrs=prefer-standby", "needs the primary"],
  ["h/x?hostaddr=hunter2", "does not support hostaddr"],
])("postgres://%s is refused, and not repeated", (rest, message) => {
  expect(() => parse(rest)).toThrow(new RegExp(`^(?!.*hunter2).*${message}`));
});

test("S3 a sandbox is kept off the port of every host of the database", () => {
  const folder = scratchFolder();
  const home = { profiles: () => [], dataFolders: () => [], path: () => folder };
  for (const rest of ["u@localhost:6001,db.example.com:6002/x", "u@/x?host=/run/db,::1&port=6001,6002"]) {
    writeFileSync(join(folder, "database.url"), `postgres://${rest}\n`);
    expect([...planePorts(home, "http://127.0.0.1:6000")]).toEqual([6000, 6001, 6002]);
  }
});
