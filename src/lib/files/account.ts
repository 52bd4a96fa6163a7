import { hostname } from "node:os";
import { sha256Hex } from "../base/canonical.ts";

/** The same for two processes under one OS account on one machine. */
export const accountFingerprint = (): string =>
  sha256Hex(`${hostname()} ${process.getuid?.() ?? process.env.USERNAME}`);
