import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/command.js";
import { FENCED, PAGES, read } from "../support/doc-pages.js";

const proseOf = (page) => read(page).replace(FENCED, "");

/** As GitHub makes them. */
const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

const linksOf = (page) =>
  [...proseOf(page).matchAll(/\]\(([^)\s]+)\)|^\[[^\]]+\]: (\S+)$/gm)]
    .map(([, inline, defined]) => inline ?? defined)
    .filter((link) => !/^https?:/.test(link))
    .map((link) => {
      const [path, anchor] = link.split("#");
      return { page, link, anchor, target: path ? posix.join(posix.dirname(page), path) : page };
    });

test("every link leads to a file, and to a heading in it", () => {
  const links = PAGES.flatMap(linksOf);
  const broken = links.filter(
    ({ target, anchor }) =>
      !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor)),
  );
  expect(links.length).toBeGreaterThan(100);
  expect(broken).toEqual([]);
});

test("the README links to every page", () => {
  const linked = ["README.md", ...linksOf("README.md").map(({ target }) => target)];
  expect(PAGES.filter((page) => !linked.includes(page))).toEqual([]);
});
