import { readdirSync } from "node:fs";
import { join, posix } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/command.js";
import { read } from "../support/doc-pages.js";

const page = read("docs/reference/security.md");

const files = new Map(
  [...page.matchAll(/^\[(.+)\]: (\S+)$/gm)].map(([, label, path]) => [
    label,
    posix.join("docs/reference", path),
  ]),
);

const rows = [...page.matchAll(/^\| ([A-Z]\d+) \|.*\| (.*) \|$/gm)].map(([, id, cited]) => ({
  id,
  cited: [...cited.matchAll(/\[(.*?)\]/g)].map(([, label]) => files.get(label)),
}));

/** The ids that lead the names of a file's tests, such as `D3 D5 two instances…`. */
const idsIn = (file) =>
  [...read(file).matchAll(/(?:\btest|\bdescribe|\))\(\s*["`]((?:[A-Z]\d\d?:? )+)/g)].flatMap(([, ids]) =>
    ids.match(/\w+/g),
  );

test("each refusal cites files that hold a test named with its id", () => {
  const untested = rows.filter(
    ({ id, cited }) => cited.length === 0 || !cited.every((file) => file && idsIn(file).includes(id)),
  );
  expect(untested).toEqual([]);
});

test("each id that a test is named with has one row", () => {
  const tested = readdirSync(join(ROOT, "test"), { recursive: true })
    .filter((path) => path.endsWith(".test.js"))
    .flatMap((path) => idsIn(`test/${path}`));
  expect(rows.map(({ id }) => id).sort()).toEqual([...new Set(tested)].sort());
});
