import type { IncomingMessage } from "node:http";
import { Refusal } from "../base/errors.ts";
import { formatBytes, LIMITS, tooLarge } from "../base/limits.ts";
import { MINUTE } from "../base/time.ts";
import type { GatedWrite } from "../plane/decision/write-gate.ts";
import type { GatewayCall } from "./call.ts";
import { type BodyLimit, endedEarly, type MemoryShare, readBody } from "./request-bodies.ts";
import type { Spool, SpoolFile } from "./spool.ts";

/** A body of undeclared length, or a read's, goes to disk beyond this. */
export const SMALL_BODY_BYTES = 64 * 1024;

const IDLE_MS = MINUTE;

const ANY_BODY: BodyLimit = {
  maxBytes: LIMITS.spooledBodyBytes,
  refusal: () => tooLarge("The body", LIMITS.spooledBodyBytes),
};

const BODY_WITH_FIELDS: BodyLimit = {
  maxBytes: LIMITS.gatedBodyBytes,
  refusal: () =>
    new Refusal(
      "too_large",
      `This write's gate reads its body, which is over the limit of ${formatBytes(LIMITS.gatedBodyBytes)}. Send it in smaller parts.`,
    ),
};

/** A large body is bound by its hash, which will not do where a gate has to read fields in it. */
export function bodyLimitOf(
  { headers, target, path }: GatewayCall,
  gated: GatedWrite | undefined,
): BodyLimit {
  const mayHaveFields = /^$|json|urlencoded/i.test(headers["content-type"]?.toString() ?? "");
  const query = new URLSearchParams(target.slice(path.length));
  const readsBody = gated?.gates.some(({ gate, params }) =>
    gate.binds.some((field) => !(field in params || query.has(field))),
  );
  return mayHaveFields && readsBody ? BODY_WITH_FIELDS : ANY_BODY;
}

/** Takes in a whole body: into memory if it is known to be within `memoryBytes`, and otherwise to disk. */
export async function captureBody(
  request: IncomingMessage,
  limit: BodyLimit,
  memoryBytes: number,
  spool: Spool,
  memory?: MemoryShare,
): Promise<Buffer | SpoolFile> {
  const declared = Number(request.headers["content-length"]);
  if (declared <= memoryBytes) return readBody(request, limit, memory);

  let file: SpoolFile | undefined;
  let chunks: Buffer[] = [];
  let size = 0;
  request.socket.setTimeout(IDLE_MS);
  try {
    if (declared > limit.maxBytes) throw limit.refusal();
    for await (const chunk of request.iterator({ destroyOnReturn: false })) {
      size += chunk.length;
      if (size > limit.maxBytes) throw limit.refusal();
      chunks.push(chunk);
      if (size - (file?.size ?? 0) <= SMALL_BODY_BYTES) continue;
      file ??= await spool.open(declared || 0);
      await file.append(Buffer.concat(chunks));
      chunks = [];
    }
    await file?.append(Buffer.concat(chunks));
    return file ?? Buffer.concat(chunks);
  } catch (error) {
    await file?.close();
    // Discard the rest, so that the connection can still carry the refusal.
    request.resume();
    throw error instanceof Refusal || error !== request.errored ? error : endedEarly();
  } finally {
    request.socket?.setTimeout(0);
  }
}
