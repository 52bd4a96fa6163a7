// Ends the process on a Node that is too old. It uses only syntax that old versions can parse.
const required = require("../package.json").engines.node.replace(">=", "");

if (Number.parseInt(process.versions.node, 10) < Number(required)) {
  console.error(
    `Outturn needs Node.js ${required} or later, and this is ${process.version}. Install a newer one from https://nodejs.org.`,
  );
  // Claude Code runs the tool unless its hook exits with 2.
  process.exit(process.argv.includes("hook") ? 2 : 1);
}
