import "./ready.js";

// npm runs scripts in the package's folder, and paths are meant from where the person stands.
process.chdir(process.env.INIT_CWD ?? ".");
if (process.argv.length === 2) process.argv.push("tour");
await import("../bin/run.js");
