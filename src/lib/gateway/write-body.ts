import { valueIn } from "../plane/core/thread.ts";
import type { Content } from "../plane/gates/content.ts";
import { type DistantContent, readSource, type Source } from "../plane/gates/source.ts";
import type { Write } from "../plane/gates/write.ts";
import { slowThread } from "../plane/threads/tasks.ts";
import { Refusal } from "../protocol/errors.ts";
import { formatBytes, LIMITS } from "../protocol/limits.ts";
import type { Call } from "./call.ts";
import { readBody } from "./held-bodies.ts";
import { NotYet } from "./not-yet.ts";
import { type Pace, paceFor } from "./pacing.ts";

export interface HeldBody {
  body: Buffer | undefined;
  content: Content | DistantContent;
  /** For all further work on it. */
  pace: Pace;
}

/** Up to this many bytes take less time to read than a thread takes to start. */
const NEAR_BYTES = 128 * 1024;

const tooLarge = () =>
  new Refusal(
    "too_large",
    `A write's body is over the limit of ${formatBytes(LIMITS.gatedBodyBytes)}. Send it in smaller parts.`,
  );

async function bytesOf({ body, room }: Call): Promise<Buffer | undefined> {
  if (body === undefined || Buffer.isBuffer(body)) return body;
  return readBody(body, { maxBytes: LIMITS.gatedBodyBytes, refusal: tooLarge }, room);
}

/** Refuses what has no one reading. A large source is read in another thread, each time that it is needed. */
export async function contentOf(source: Source): Promise<Content | DistantContent> {
  if (("bytes" in source ? source.bytes : source.check).length <= NEAR_BYTES) return readSource(source);
  const described = new Map<string, Write>();
  return {
    format: valueIn(await slowThread.perform({ name: "formatOfSource", given: [source] })),
    describe(...setting) {
      // The gates follow from the other two.
      const [skill, _gates, to] = setting;
      const key = JSON.stringify([skill, to]);
      const write = described.get(key);
      if (write) return write;
      throw new NotYet(async () =>
        described.set(
          key,
          valueIn(await slowThread.perform({ name: "describeSource", given: [source, setting] })),
        ),
      );
    },
  };
}

/** Holds a write's body, so that the bytes that are judged are the bytes that are sent. */
export async function holdBody(call: Call, isGone: () => boolean): Promise<HeldBody> {
  const body = await bytesOf(call);
  const [type, encoding] = ["content-type", "content-encoding"].map((name) => call.headers[name]?.toString());
  const pace = paceFor(body?.length ?? 0, isGone);
  return {
    body,
    pace,
    content: await pace(() => contentOf({ bytes: body ?? Buffer.alloc(0), type, encoding })),
  };
}
