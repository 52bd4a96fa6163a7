// A small repository with two faults, and the 30 calls in which a model might mend them.
import { join } from "node:path";

export const PROJECT_FILES = {
  "package.json": '{"name": "cart", "type": "module", "scripts": {"test": "node --test"}}\n',
  "README.md": "# Cart\n\nAdds up a shopping cart.\n",
  "src/total.js": `export function total(items) {
  return items.reduce((sum, item) => sum + item.price, 0);
}
`,
  "src/format.js": `export function format(cents) {
  return String(cents / 100);
}
`,
  "test/total.test.js": `import assert from "node:assert";
import test from "node:test";
import { total } from "../src/total.js";

test("counts each item", () => assert.equal(total([{ price: 250, count: 2 }]), 500));
`,
};

const FORMAT_TEST = `import assert from "node:assert";
import test from "node:test";
import { format } from "../src/format.js";

test("shows cents", () => assert.equal(format(250), "2.50"));
`;

export const COMMIT_SUBJECT = "Count items and show cents";

export function codingTask({ shell, read, write, edit }, project) {
  const at = (path) => join(project, path);
  return [
    shell("pwd"),
    shell("ls -la"),
    shell("git status --short"),
    shell("git log --oneline | head -5"),
    read(at("package.json")),
    read(at("README.md")),
    shell("find . -name '*.js' -not -path './.git/*' | sort"),
    shell("grep -rn total src test | head -20"),
    read(at("src/total.js")),
    read(at("src/format.js")),
    read(at("test/total.test.js")),
    shell("wc -l src/total.js src/format.js"),
    shell("npm test 2>&1 | tail -20"),
    edit(
      at("src/total.js"),
      "  return items.reduce((sum, item) => sum + item.price, 0);",
      "  return items.reduce((sum, item) => sum + item.price * item.count, 0);",
    ),
    shell("npm test 2>&1 | tail -20"),
    write(at("test/format.test.js"), FORMAT_TEST),
    shell("cat src/format.js | grep -n cents"),
    edit(at("src/format.js"), "  return String(cents / 100);", "  return (cents / 100).toFixed(2);"),
    shell("sed -n 1,3p src/format.js"),
    edit(at("README.md"), "Adds up a shopping cart.", "Adds up a shopping cart, in cents."),
    write(at("CHANGELOG.md"), "# Changes\n\n- Totals count each item.\n"),
    shell("npm test 2>&1 | tail -20"),
    shell("node --check src/total.js"),
    shell("git diff --stat && git status --short"),
    shell("git diff src"),
    shell("grep -c import test/total.test.js test/format.test.js"),
    shell("git add -A"),
    shell(`git commit -m "${COMMIT_SUBJECT}"`),
    shell("git log --oneline -3"),
    shell("git status -sb"),
  ];
}
