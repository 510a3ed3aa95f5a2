// Work that goes on while the page is in sight.

import { Refusal } from "./client";

/** In seconds. */
const LONGEST_WAIT = 90;

/** Ends early if `stop` is aborted. */
export function pause(milliseconds: number, stop: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      stop.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, milliseconds);
    stop.addEventListener("abort", end);
  });
}

/** A user's backtests, counts of tokens and questions run one at a time, so this waits its turn. */
export async function inTurn<T>(
  task: () => Promise<T>,
  stop = new AbortController().signal,
): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await task();
    } catch (error) {
      if (!(error instanceof Refusal && error.status === 429) || tries > LONGEST_WAIT) throw error;
      await pause(1000, stop);
    }
  }
}

/** Runs `task` until `stop`, with a rest between turns. A turn that fails is simply made again. */
export function repeat(
  stop: AbortSignal,
  rest: number | (() => number),
  task: () => Promise<void>,
  onFailure?: (error: unknown) => void,
): void {
  void (async () => {
    while (!stop.aborted) {
      if (document.hidden) {
        await pause(250, stop);
        continue;
      }
      await task().catch((error: unknown) => onFailure?.(error));
      await pause(typeof rest === "number" ? rest : rest(), stop);
    }
  })();
}
