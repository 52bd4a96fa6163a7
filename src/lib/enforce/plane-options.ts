import { SECOND } from "../base/time.ts";
import { ApiClient } from "../client/api-client.ts";

export interface PlaneOptions {
  /** The plane's address, which is also its issuer. By default, `OUTTURN_URL`. */
  url?: string | undefined;
  /** A PEM file of further authorities to trust. By default, `OUTTURN_CA_FILE`. */
  caFile?: string | undefined;
  /** How long the plane may stay silent before the call is refused. By default, 10 seconds. */
  timeoutMs?: number | undefined;
}

/** @internal */
export const clientFor = (
  { url, caFile, timeoutMs = 10 * SECOND }: PlaneOptions,
  token?: string,
): ApiClient =>
  new ApiClient({
    url: url ?? process.env.OUTTURN_URL ?? "",
    caFile: caFile ?? process.env.OUTTURN_CA_FILE,
    timeoutMs,
    token,
  });
