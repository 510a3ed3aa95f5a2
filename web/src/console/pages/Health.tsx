// A stream's state, in a word.

import { lostSince } from "../api/client";
import type { Stream } from "../api/types";
import { Badge, type Tone } from "../ui/controls";

const STATES: Record<Stream["health"]["state"], [Tone, string]> = {
  empty: ["muted", "No events yet"],
  ok: ["good", "Live"],
  catching_up: ["warn", "Catching up"],
  silent: ["warn", "Silent"],
  failing: ["bad", "Failing"],
};

export function Health({ stream: { health, settings } }: { stream: Stream }) {
  if (lostSince.value) return <Badge tone="bad">Offline</Badge>;
  const [tone, text] = STATES[health.state];
  return (
    <Badge tone={tone}>
      {health.state === "ok" && settings.clock === "recorded" ? "Recorded" : text}
    </Badge>
  );
}
