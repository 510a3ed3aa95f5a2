// Matches as they come. EventSource cannot send a token, so this reads the events itself.

import { parseExactly, request } from "./client";
import type { Envelope } from "./types";

/** The server sends a comment every 15 s, so a longer silence is a dead connection. */
const PATIENCE = 40_000;

/** Gives the matches after a cursor, until the connection ends or the page is hidden. */
export async function follow(after: number, stop: AbortSignal, take: (found: Envelope) => void) {
  const hangUp = new AbortController();
  const signal = AbortSignal.any([stop, hangUp.signal]);
  const end = () => hangUp.abort();
  // A browser opens only six connections to a server, for all its tabs.
  document.addEventListener("visibilitychange", end, { signal });
  let watchdog = setTimeout(end, PATIENCE);
  try {
    const query = { after, envelope: true };
    const { body } = await request("GET", "matches/live", { query, signal });
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let chunk = await reader?.read(); chunk?.done === false; chunk = await reader?.read()) {
      clearTimeout(watchdog);
      watchdog = setTimeout(end, PATIENCE);
      const events = (rest + chunk.value).split("\n\n");
      rest = events.pop() ?? "";
      for (const lines of events.map((it) => it.split("\n"))) {
        const data = lines.find((it) => it.startsWith("data:"))?.slice("data:".length);
        const isMatch = !lines.some((it) => it.startsWith("event:"));
        if (data !== undefined && isMatch) take(parseExactly(data) as Envelope);
      }
    }
  } finally {
    clearTimeout(watchdog);
    end();
  }
}
