// What to do next, while there is nothing to draw.

import { useSignal } from "@preact/signals";
import { path } from "../api/client";
import { SendFile, StreamDialog } from "../pages/StreamForms";
import { may } from "../state/session";
import type { Workspace } from "../state/workspace";
import { Copyable } from "../ui/controls";
import { Icon } from "../ui/Icon";

export function Welcome({ space }: { space: Workspace }) {
  const [stream, isMaking] = [space.stream.value, useSignal(false)];
  if (!stream) {
    return (
      <div class="floating welcome">
        <h2>Start with a stream</h2>
        <p class="muted">
          A stream takes the events of one fleet or one city. To see a town with traffic first, run{" "}
          <code>wayside demo</code>.
        </p>
        {may("administer") ? (
          <button class="button primary" onClick={() => (isMaking.value = true)}>
            <Icon name="plus" /> New stream
          </button>
        ) : (
          <p>Ask an administrator to give you one.</p>
        )}
        {isMaking.value && <StreamDialog onClose={() => (isMaking.value = false)} />}
      </div>
    );
  }
  if (stream.form) {
    return (
      <div class="floating welcome">
        <h2>These events have no locations</h2>
        <p class="muted">
          So there is nothing to draw. Rules on times and values work all the same.
        </p>
      </div>
    );
  }
  const to = new URL(path`v1/streams/${stream.name}/events`, location.href).href;
  const command = `curl -H "Authorization: Bearer $TOKEN" \\\n  --data-binary @events.csv \\\n  ${to}`;
  return (
    <div class="floating welcome">
      <h2>Waiting for the first events</h2>
      <p class="muted">
        Send CSV, JSON or any other format that <code>wayside run</code> reads, with an id, a time
        and a location.
        {stream.settings.clock === "live" && " This stream is live, so their times must be of now."}
      </p>
      <Copyable text={command} what="the command" />
      {may("send", stream.name) && <SendFile stream={stream} />}
    </div>
  );
}
