// Rewrites `require` calls to happen at first use, so that a run loads only the code that it reaches.
import { readFile } from "node:fs/promises";
import { transform } from "esbuild";

/** `declaration` captures a variable and the call that fills it. Every use of one must be `name.member`. */
function requireAtFirstUse(code, declaration) {
  const calls = new Map();
  const declared = code.replace(declaration, (_, name, call) => {
    calls.set(name, call);
    return name;
  });
  return declared.replace(/(?<![\w$]|[^.]\.)([\w$]+)\.(?=[\w$])/g, (use, name) =>
    calls.has(name) ? `(${name}??=${calls.get(name)}).` : use,
  );
}

// Names are kept, so that a stack trace can be read.
const AS_SCRIPT = {
  format: "cjs",
  platform: "node",
  minifyWhitespace: true,
  minifySyntax: true,
  supported: { "dynamic-import": false },
};

/** esbuild's own CommonJS copies each export through two getters, and every member of a default import. */
function withPlainLinks(chunk) {
  const [list = "", names = ""] = /^export \{([^}]+)\};\n$(?!\n|.)/m.exec(chunk) ?? [];
  const getters = (names.match(/[^,\n]+/g) ?? []).map((each) => {
    const [local, exported = local] = each.trim().split(" as ");
    return `get ${exported}() { return ${local}; }`;
  });
  const head = list && `module.exports = { __esModule: true, ${getters} };`;
  const body = chunk.slice(0, chunk.length - list.length);
  return head + body.replace(/^import (\w+) from ("node:[\w/]+");$/gm, "var $1 = require($2);");
}

/** For a chunk as esbuild writes it. A module that is imported only for its effect must be in its user's chunk. */
export async function asScript(chunk) {
  const { code } = await transform(withPlainLinks(chunk), AS_SCRIPT);
  return requireAtFirstUse(code, /\b(import_\w+)=(require\("(?:\.\/chunk-|node:)[^"]+"\))/g);
}

const OCLIF_PARTS = `
  export { Command } from "@oclif/core/command";
  export * as Args from "@oclif/core/args";
  export * as Flags from "@oclif/core/flags";
  export * as Parser from "@oclif/core/parser";`;

/** Commands use oclif's declarations and parser. Its plugins, help and spinners stay out of the bundle. */
export const leanOclif = {
  name: "lean-oclif",
  setup(bundler) {
    bundler.onResolve({ filter: /^@oclif\/core$/ }, ({ path }) => ({ path, namespace: "oclif" }));
    bundler.onLoad({ filter: /./, namespace: "oclif" }, () => ({
      contents: OCLIF_PARTS,
      resolveDir: import.meta.dirname,
    }));
    bundler.onResolve({ filter: /^\.\.?\/(config|help(\/\w+)?|ux)$/ }, ({ importer }) =>
      /@oclif.core.lib.(command|flags|errors.handle|parser.help)\.js$/.test(importer)
        ? { external: true }
        : undefined,
    );
    // Only oclif's own way of printing an error needs these.
    bundler.onResolve({ filter: /^(wrap-ansi|indent-string)$/ }, ({ importer }) =>
      /@oclif.core.lib.errors./.test(importer) ? { external: true } : undefined,
    );
    bundler.onLoad({ filter: /@oclif.core.package\.json$/ }, async ({ path }) => ({
      contents: JSON.stringify({ version: JSON.parse(await readFile(path, "utf8")).version }),
      loader: "json",
    }));
    bundler.onLoad({ filter: /@oclif.core.lib.+\.js$/ }, async ({ path }) => ({
      contents: requireAtFirstUse(
        (await readFile(path, "utf8")).replace(/^const (?=\w+_\d = )/gm, "var "),
        /(?<=^var )(\w+_\d) = ((?:__import\w+\()?require\(.+\))(?=;$)/gm,
      ),
    }));
  },
};
