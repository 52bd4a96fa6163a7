import { type ServerResponse, STATUS_CODES } from "node:http";
import type { Reply, ReplyHeaders } from "../net/reply.ts";
import { REDACTED_HEADER } from "../protocol/api/headers.ts";
import type { Redactor } from "../redact/redactor.ts";
import { endToEnd } from "./hop-by-hop.ts";

/** These would lead a client around the gateway, or are the gateway's own. */
const NOT_RELAYED = /^(alt-svc|strict-transport-security|outturn-.*)$/;

const DIGEST =
  /^(content-md5|((content|repr)-)?digest|x-(amz-)?checksum-.*|x-goog-hash|docker-content-digest)$/;

const isSame = (one: string | string[] | undefined, other: string | string[] | undefined): boolean =>
  one === other || String(one) === String(other);

/** The status line and headers that the agent will get. */
export class ReplyHead {
  status: number;
  readonly headers: Record<string, string | string[]>;
  #statusText: string | undefined;

  /** `cookiesFor` chooses the `Set-Cookie` lines to pass on. */
  constructor(
    { status, statusText, headers: given }: Reply,
    redactor: Redactor,
    cookiesFor: (lines: string[]) => string[],
  ) {
    this.status = status;
    const isUsual = statusText === undefined || statusText === STATUS_CODES[status];
    if (!isUsual && /^[ -~]*$/.test(statusText) && redactor.text(statusText) === statusText)
      this.#statusText = statusText;

    const isEndToEnd = endToEnd(given.connection);
    const kept: ReplyHeaders = {};
    for (const name in given)
      if (isEndToEnd(name) && name !== "set-cookie" && !NOT_RELAYED.test(name)) kept[name] = given[name];
    this.headers = redactor.headers(kept);
    let isAltered = false;
    for (const name in kept) isAltered ||= !isSame(kept[name], this.headers[name]);
    if (!isSame(kept["content-length"], this.headers["content-length"]))
      delete this.headers["content-length"];

    if (given["set-cookie"] !== undefined) {
      const lines = [given["set-cookie"]].flat();
      const clean = lines.filter((line) => redactor.attachedOnly().text(line) === line);
      const passed = cookiesFor(clean);
      if (passed.length > 0) this.headers["set-cookie"] = passed;
      isAltered ||= lines.some((line) => !passed.includes(line));
    }
    if (isAltered) this.headers[REDACTED_HEADER] = "headers";
  }

  setStatus(status: number): void {
    [this.status, this.#statusText] = [status, undefined];
  }

  dropDigests(): void {
    for (const name in this.headers) if (DIGEST.test(name)) delete this.headers[name];
  }

  /** For a body that may not be the host's own bytes: drops everything that describes those. */
  dropValidators(): void {
    for (const name of ["content-length", "etag", "last-modified"]) delete this.headers[name];
    this.dropDigests();
  }

  markBodyAltered(): void {
    this.dropValidators();
    this.headers[REDACTED_HEADER] = REDACTED_HEADER in this.headers ? "headers, body" : "body";
  }

  writeTo(response: ServerResponse): ServerResponse {
    const { headers } = this;
    const length = headers["content-length"];
    // After a Content-Length, Node mangles a Content-Disposition that is not ASCII.
    if (length !== undefined && "content-disposition" in headers) {
      delete headers["content-length"];
      headers["content-length"] = length;
    }
    response.sendDate = false;
    return response.writeHead(this.status, this.#statusText, headers);
  }
}
