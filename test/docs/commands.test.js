import { expect, test } from "vitest";
import { FENCED, linesOf, PAGES, read } from "../support/doc-pages.js";

const { commands } = JSON.parse(read("oclif.manifest.json"));

/** Each `outturn …` in a shell block or a code span, up to where another program's words begin. */
function commandsIn(page) {
  const text = read(page);
  const lines = [...text.matchAll(FENCED)].flatMap(([, kind, block]) =>
    kind === "sh" ? linesOf(block) : [],
  );
  const spans = [...text.replace(FENCED, "").matchAll(/`([^`]+)`/g)].flatMap(([, span]) =>
    span.startsWith("outturn ") && !span.startsWith("outturn seal v1") ? span : [],
  );
  return [...lines, ...spans].flatMap((line) =>
    [...line.matchAll(/(?:^|[\s(])(?<!-u )outturn\s+([a-z].*?)(?= -- | [|>#]|[);]|$)/gs)].map(
      ([, words]) => words,
    ),
  );
}

function faultOf(line) {
  const words = line.replace(/"[^"]*"/g, "TEXT").split(/[\s[\]]+/);
  if (words[0] === "help" || words.some((word) => /^(COMMAND|TOPIC)$/.test(word))) return undefined;
  const command = [3, 2, 1].map((count) => commands[words.slice(0, count).join(":")]).find(Boolean);
  if (!command)
    return Object.keys(commands).some((id) => id.startsWith(`${words.join(":")}:`))
      ? undefined
      : "no such command";
  const known = Object.values(command.flags).flatMap(({ name, allowNo }) =>
    allowNo ? [`--${name}`, `--no-${name}`] : `--${name}`,
  );
  return words.find((word) => /^--\w/.test(word) && word !== "--help" && !known.includes(word.split("=")[0]));
}

test("every command that the manual shows exists, and has the flags that it is given", () => {
  const shown = PAGES.flatMap((page) =>
    commandsIn(page).map((line) => ({ page, line, fault: faultOf(line) })),
  );
  expect(shown.length).toBeGreaterThan(200);
  expect(shown.filter(({ fault }) => fault)).toEqual([]);
});
