/**
 * A plane serves every request from one thread and one write lock, and a freeze must never wait long for
 * either. These are the sizes and times at which work makes room for other work.
 */

const KIB = 1024;
const MIB = 1024 * KIB;

/** How long one piece of work may keep the thread before it pauses. */
export const TIME_SLICE_MS = 10;

/** How long a pause lasts: enough for a freeze to get from its connection to the write queue. */
export const PAUSE_MS = 3;

/** How often a write is tried before it is refused, so that a stream of freezes cannot keep it looping. */
export const MAX_WRITE_ATTEMPTS = 50;

/** How many large inputs one write may have parsed or hashed outside the lock. A full bundle needs a few hundred. */
export const MAX_SLOW_STEPS = 1000;

/** Input up to this size costs no more to parse than the request that brings it, and is parsed at once. */
export const SMALL_INPUT_BYTES = 4 * KIB;

/** Input over this size takes longer to parse than a worker thread takes to start, and is parsed there. */
export const WORKER_PARSE_BYTES = 64 * KIB;

/** The same for hashing, which is much faster than parsing. */
export const WORKER_HASH_BYTES = 3 * MIB;

/** Reading or writing this much JSON takes about a time slice, so the server pauses afterwards. */
export const LARGE_JSON_BYTES = 512 * KIB;

/** After a commit of this size, SQLite's checkpoint is put off until a waiting freeze has been stored. */
export const LARGE_COMMIT_BYTES = 2 * MIB;
