import { beforeAll, expect, test } from "vitest";
import { MAX_OPEN_PER_ADDRESS } from "../../../../src/lib/server/anonymous-limiter.ts";
import { eventually } from "../../../support/command.js";
import { EXCHANGE, postForm, prepareDelegation } from "../../../support/delegation.js";
import { codeOf, startPlane } from "../../../support/plane.js";

let plane;
let scene;

beforeAll(async () => {
  plane = await startPlane();
  ({ scene } = await prepareDelegation(plane));
});

/** Holds the write lock, as slow storage would, until the function that it gives is called. */
const holdLock = () =>
  new Promise((held) => plane.store.write(() => new Promise((release) => held(release))));

test("a busy orchestrator's exchanges wait their turn, and keep neither people nor the key set waiting", async () => {
  const { agent, grant } = await scene();
  const credentials = await Promise.all(
    Array.from({ length: MAX_OPEN_PER_ADDRESS + 32 }, () => agent.credentials()),
  );
  const { store } = plane;
  const release = await holdLock();
  const write = store.write.bind(store);
  let atLock = 0;
  store.write = (work) => {
    atLock += 1;
    return write(work);
  };
  const replies = credentials.map((each) =>
    postForm(plane, "/oauth/token", { ...EXCHANGE, subject_token: grant.subject, ...each }),
  );
  try {
    await eventually(() => expect(atLock).toBe(MAX_OPEN_PER_ADDRESS));
    expect(await codeOf(plane.api("/.well-known/jwks.json"))).toBe("allowed");
    expect(atLock).toBe(MAX_OPEN_PER_ADDRESS);
  } finally {
    delete store.write;
    release();
  }
  expect(new Set((await Promise.all(replies)).map(({ status }) => status))).toEqual(new Set([200]));
});
