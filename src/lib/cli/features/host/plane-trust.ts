import { join, resolve } from "node:path";
import { Flags } from "@oclif/core";
import { CONFIG_FILE, readPlaneConfig } from "../../../files/plane-config.ts";
import { writePrivateJson } from "../../../files/private-files.ts";
import { trustedCertificates } from "../../../net/trust.ts";
import { note } from "../../../terminal/terminal.ts";

export const TRUST_FLAGS = {
  "ca-file": Flags.string({
    description: "Also trust this file's certificate authorities when calling out, now and at later starts",
    helpValue: "FILE",
  }),
  "no-ca-file": Flags.boolean({ description: "Stop trusting that file", exclusive: ["ca-file"] }),
};

/** Keeps the choice in the plane's configuration, and says whether it changed anything. */
export function saveCaFile(
  folder: string,
  flags: { "ca-file"?: string | undefined; "no-ca-file"?: boolean },
): boolean {
  if (flags["ca-file"] === undefined && !flags["no-ca-file"]) return false;
  const ca_file = flags["ca-file"] === undefined ? undefined : resolve(flags["ca-file"]);
  // A file that cannot be used must not be kept, or no later start would work.
  trustedCertificates(ca_file);
  const config = readPlaneConfig(folder);
  if (config.ca_file === ca_file) return false;
  writePrivateJson(join(folder, CONFIG_FILE), { ...config, ca_file });
  if (ca_file) note(`The plane trusts the authorities in ${ca_file} until it is started with --no-ca-file.`);
  return true;
}
