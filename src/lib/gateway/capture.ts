import type { IncomingMessage } from "node:http";
import { Refusal } from "../base/errors.ts";
import { LIMITS, tooLarge } from "../base/limits.ts";
import { MINUTE } from "../base/time.ts";
import { endedEarly, type MemoryShare, readBody } from "./request-bodies.ts";
import type { Spool, SpoolFile } from "./spool.ts";

/** A body of undeclared length, or a read's, goes to disk beyond this. */
export const SMALL_BODY_BYTES = 64 * 1024;

const IDLE_MS = MINUTE;

const overLimit = () => tooLarge("The body", LIMITS.spooledBodyBytes);

/** Takes in a whole body: into memory if it is known to be within `memoryBytes`, and otherwise to disk. */
export async function captureBody(
  request: IncomingMessage,
  memoryBytes: number,
  spool: Spool,
  memory?: MemoryShare,
): Promise<Buffer | SpoolFile> {
  const declared = Number(request.headers["content-length"]);
  if (declared <= memoryBytes)
    return readBody(request, { maxBytes: memoryBytes, refusal: overLimit }, memory);

  let file: SpoolFile | undefined;
  let chunks: Buffer[] = [];
  let size = 0;
  request.socket.setTimeout(IDLE_MS);
  try {
    if (declared > LIMITS.spooledBodyBytes) throw overLimit();
    for await (const chunk of request.iterator({ destroyOnReturn: false })) {
      size += chunk.length;
      if (size > LIMITS.spooledBodyBytes) throw overLimit();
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
