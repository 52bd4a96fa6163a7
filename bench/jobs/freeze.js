import { BIN } from "../../test/support/command.js";
import { commandRows } from "../command-rows.js";
import { benchPlane } from "../support.js";

export const freezingAll = ({ env }) => ({ argv: [process.execPath, BIN, "freeze", "--all"], env });

export default async function freeze(options) {
  const command = freezingAll(await benchPlane());
  return commandRows({ "outturn freeze, start to committed": command }, options);
}
