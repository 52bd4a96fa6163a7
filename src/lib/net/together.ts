let turn: Promise<void> | undefined;

/**
 * Resolves once the event loop has read whatever else is waiting. Requests then take each step side
 * by side, with their bodies at hand and the step's code in the processor's cache.
 */
export const withOtherArrivals = (): Promise<void> =>
  (turn ??= new Promise((resolve) =>
    setImmediate(() => {
      turn = undefined;
      resolve();
    }),
  ));
