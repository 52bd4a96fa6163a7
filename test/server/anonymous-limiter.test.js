import { EventEmitter } from "node:events";
import { afterEach, expect, test, vi } from "vitest";
import { AnonymousLimiter, MAX_OPEN_PER_ADDRESS } from "../../src/lib/server/anonymous-limiter.ts";

afterEach(() => vi.useRealTimers());

test("the line for a place is bounded in length and time, and passes over those who hung up", async () => {
  vi.useFakeTimers();
  const strangers = new AnonymousLimiter(3);
  function arrive() {
    const socket = new EventEmitter();
    const response = Object.assign(new EventEmitter(), { setHeader() {} });
    const fate = (async () => strangers.admit("192.0.2.1", { socket, complete: true }, response))();
    return {
      socket,
      response,
      fate: fate.then(
        () => "admitted",
        ({ code }) => code,
      ),
    };
  }
  const [first] = Array.from({ length: MAX_OPEN_PER_ADDRESS }, arrive);
  const [gone, next, late, beyond] = Array.from({ length: 4 }, arrive);
  expect(await beyond.fate).toBe("too_many");

  gone.socket.destroyed = true;
  first.response.emit("close");
  expect([await gone.fate, await next.fate]).toEqual(["too_many", "admitted"]);
  vi.advanceTimersByTime(5000);
  expect(await late.fate).toBe("too_many");

  const again = Array.from({ length: 3 }, arrive);
  for (const leaver of [next, ...again.slice(0, 2)]) leaver.response.emit("close");
  expect(await Promise.all(again.map(({ fate }) => fate))).toEqual(Array(3).fill("admitted"));
});

test("callers who hung up before their turn take no place", async () => {
  const strangers = new AnonymousLimiter();
  const arrive = async (destroyed) => {
    const socket = Object.assign(new EventEmitter(), { destroyed });
    return strangers.admit("192.0.2.1", { socket, complete: true }, new EventEmitter());
  };
  for (let count = 0; count < MAX_OPEN_PER_ADDRESS; count++)
    await expect(arrive(true)).rejects.toMatchObject({ code: "cancelled" });
  await expect(arrive(false)).resolves.toBeUndefined();
});
