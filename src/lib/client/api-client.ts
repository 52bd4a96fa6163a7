import type { IncomingMessage } from "node:http";
import { isErrorCode, Refusal } from "../base/errors.ts";
import { SECOND } from "../base/time.ts";
import type { ParamsOf, Sent } from "../protocol/api/contract.ts";
import { PLANE_HEADER, WORKSPACE_HEADER } from "../protocol/api/headers.ts";
import type { Api, ReplyOf } from "../protocol/api/index.ts";
import { FORM_TYPE } from "../protocol/model/oauth.ts";
import { planeAddress, type SendOptions, send, unansweredError } from "./transport.ts";

export interface Connection {
  url: string;
  token?: string | undefined;
  workspace?: string | undefined;
  /** The fingerprint that this plane is pinned to, if it is. */
  pinned?: string | undefined;
  caFile?: string | undefined;
  /** How long the plane may stay silent, unless a call says otherwise. */
  timeoutMs?: number | undefined;
}

export interface CallOptions<Key extends keyof Api> extends Pick<SendOptions, "signal" | "deadline"> {
  params?: Record<ParamsOf<Key>, string>;
  query?: Sent<Api[Key], "query">;
  body?: Sent<Api[Key], "body">;
  headers?: Record<string, string>;
  timeoutMs?: number;
}

const DEFAULT_TIMEOUT_MS = 30 * SECOND;

/** Calls a plane's routes by their keys, with the types of their schemas. */
export class ApiClient {
  readonly connection: Connection;

  constructor(connection: Connection) {
    this.connection = { ...connection, url: planeAddress(connection.url) };
    if (/[^\x21-\x7e]/.test(`${connection.token ?? ""}${connection.workspace ?? ""}`)) {
      throw new Refusal(
        "invalid_input",
        "The token or the workspace holds a space or another character that is not allowed.",
      );
    }
  }

  async call<Key extends keyof Api>(key: Key, options: CallOptions<Key> = {}): Promise<ReplyOf<Key>> {
    return this.#json(await this.open(key, options)) as Promise<ReplyOf<Key>>;
  }

  /** The reply of a route that streams. A refusal is thrown, as by `call`. */
  async open<Key extends keyof Api>(key: Key, options: CallOptions<Key> = {}): Promise<IncomingMessage> {
    const { token, workspace, pinned, caFile } = this.connection;
    const [method = "", template = ""] = key.split(" ");
    const path = template.replace(/\{(\w+)\}/g, (_, name: ParamsOf<Key>) => segment(options.params?.[name]));
    const url = new URL(this.connection.url + path);
    for (const [name, value] of Object.entries(options.query ?? {})) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    const isForm = path.startsWith("/oauth/") && path !== "/oauth/register";
    const encode = (value: unknown) =>
      isForm ? String(new URLSearchParams(value as Record<string, string>)) : JSON.stringify(value);
    // A route that reads its body as text is given JSON text, whose digits must not change.
    const body = typeof options.body === "string" ? options.body : encode(options.body);
    const headers = {
      ...(token && { authorization: `Bearer ${token}` }),
      ...(workspace && { [WORKSPACE_HEADER]: workspace }),
      ...(body && { "content-type": isForm ? FORM_TYPE : "application/json" }),
      ...options.headers,
    };
    const { timeoutMs = this.connection.timeoutMs ?? DEFAULT_TIMEOUT_MS, signal, deadline } = options;
    const reply = await send(url, { method, headers, body, timeoutMs, caFile, signal, deadline });

    const actual = reply.headers[PLANE_HEADER]?.toString();
    if (pinned && actual && actual !== pinned) {
      reply.destroy();
      throw wrongPlane(url.origin, actual, pinned);
    }
    if ((reply.statusCode ?? 0) < 300) return reply;
    throw parseRefusal(await this.#json(reply)) ?? this.#notAPlane(reply);
  }

  async #json(reply: IncomingMessage): Promise<Record<string, unknown>> {
    const text = await new Promise<string>((resolve, reject) => {
      let whole = "";
      reply.setEncoding("utf8").on("error", reject);
      reply.on("data", (part) => (whole += part)).on("end", () => resolve(whole));
    }).catch((error) => Promise.reject(unansweredError(new URL(this.connection.url), error)));
    try {
      const value = JSON.parse(text);
      if (typeof value === "object" && value !== null) return value;
    } catch {}
    throw this.#notAPlane(reply);
  }

  #notAPlane({ statusCode }: IncomingMessage): Refusal {
    const message = `${this.connection.url} gave an answer (HTTP ${statusCode}) that is not a plane's. Check the address.`;
    return new Refusal("unreachable", message);
  }
}

/** The refusal in an error reply, which is a problem (RFC 9457) or, from an OAuth route, in OAuth's form. */
export function parseRefusal(reply: Record<string, unknown>): Refusal | undefined {
  const {
    code,
    detail,
    error,
    error_description,
    type: _type,
    title: _title,
    status: _status,
    ...details
  } = reply;
  if (!isErrorCode(code)) return undefined;
  return error
    ? new Refusal(code, String(error_description), { oauth_error: error })
    : new Refusal(code, String(detail), details);
}

function segment(value = ""): string {
  if (/^\.{0,2}$/.test(value)) throw new Refusal("invalid_input", "A name or id is empty.");
  return encodeURIComponent(value.toWellFormed());
}

export const wrongPlane = (address: string, actual: string, pinned: string): Refusal =>
  new Refusal(
    "pin_mismatch",
    `The plane at ${address} is ${actual.slice(0, 60)}, and not ${pinned}, which was expected. ` +
      "Ask its owner before you trust it; to join another plane, use `outturn login --profile NAME`.",
  );
