#!/usr/bin/env node
// Runs the built code with V8's code cache, which halves the time that a command takes to start.
//
// V8 runs a cache without checking it against the source, so two things keep it safe. Its name holds
// the code's content hash and Node's version. It lives inside dist/, so whoever can write it could
// change the code anyway.
if (Number.parseInt(process.versions.node, 10) < 26) require("./check-node.js");

const { mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } = require("node:fs");
const { join } = require("node:path");
const { Script } = require("node:vm");

const dist = join(__dirname, "..", "dist");
const cacheFolder = join(dist, "cache", `${process.version}-${process.arch}`);

const modules = new Map();
const scripts = [];
/** Files that were read ahead of their use, by name. */
const preloaded = new Map();

/** A name with a content hash cannot be that of another version's file. */
const HASHED = /-[A-Z0-9]{8}\.cjs$/;

/** A cache's first line names the chunks that had run when it was made. */
function readCache(key) {
  try {
    const bytes = readFileSync(`${cacheFolder}/${key}`);
    const end = bytes.indexOf(10);
    return { covers: bytes.toString("latin1", 0, end).split(" "), cachedData: bytes.subarray(end + 1) };
  } catch {
    return {};
  }
}

/** `source` evaluates to chunks by name. Without a key it is not cached. */
function compile(source, filename, key) {
  const { covers, cachedData } = key ? readCache(key) : {};
  const script = new Script(source, { filename, cachedData });
  const ran = new Set(script.cachedDataRejected ? [] : covers);
  const compiled = { source, script, key, ran, covered: ran.size, chunks: script.runInThisContext() };
  scripts.push(compiled);
  return compiled;
}

function compileChunk(name, filename) {
  const code = preloaded.get(name) ?? readFileSync(filename, "utf8");
  const source = `({"${name}"(module,exports,require,__dirname,__filename){${code}\n}})`;
  return compile(source, filename, HASHED.test(name) && name.slice(2));
}

// The chunks of the short commands, in one file whose first line is its hash.
const startCode = readFileSync(`${dist}/start.cjs`, "utf8");
const start = compile(startCode, `${dist}/start.cjs`, `start-${startCode.slice(2, 18)}`);

function load(name) {
  if (!name.startsWith("./")) return require(name);
  if (!modules.has(name)) {
    const [module, filename] = [{ exports: {} }, dist + name.slice(1)];
    const { chunks, ran } = name in start.chunks ? start : compileChunk(name, filename);
    modules.set(name, module);
    ran.add(name);
    chunks[name].call(undefined, module, module.exports, load, dist, filename);
  }
  return modules.get(name).exports;
}

// Chunks load at first use. A process that lives on takes the rest, so that an upgrade cannot remove them.
function loadTheRest() {
  for (const { source } of scripts) {
    for (const name of new Set(source.match(/\.\/chunk-\w+\.cjs/g))) load(name);
  }
  // What `import()` may ask for later is read but not run, since it includes every other command.
  for (const name of readdirSync(dist).map((file) => `./${file}`)) {
    if (HASHED.test(name) && !modules.has(name)) preloaded.set(name, readFileSync(join(dist, name)));
  }
}

setTimeout(loadTheRest, 2000).unref();

// At exit a cache also holds the functions that were compiled while running.
process.once("exit", () => {
  try {
    for (const { key, script, ran, covered } of scripts) {
      if (!key || ran.size === covered) continue;
      const file = `${cacheFolder}/${key}`;
      const bytes = Buffer.concat([Buffer.from(`${[...ran].join(" ")}\n`), script.createCachedData()]);
      mkdirSync(cacheFolder, { recursive: true, mode: 0o755 });
      writeFileSync(`${file}.${process.pid}`, bytes, { mode: 0o644 });
      renameSync(`${file}.${process.pid}`, file);
    }
  } catch {
    // An installation that this user cannot write to runs without a cache.
  }
});

load("./main.cjs").main(process.argv.slice(2));
