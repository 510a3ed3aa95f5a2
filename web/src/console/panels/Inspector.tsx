// Explains a subscription: its Petri net with counts of tokens, and why a rule did not fire.

import { useSignal } from "@preact/signals";
import { useEffect, useMemo } from "preact/hooks";
import { request } from "../api/client";
import { inTurn } from "../api/repeat";
import type { Subscription } from "../api/types";
import { download } from "../export";
import { secondsOf } from "../format";
import type { Workspace } from "../state/workspace";
import { Dialog, Fault, IconButton, useLoaded } from "../ui/controls";
import { Why } from "./Why";

/** How far back tokens may be counted, in seconds. */
const SPANS = { "5 minutes": 300, hour: 3600, day: 86_400 };

interface Props {
  space: Workspace;
  subscription: Subscription;
}

export function Inspector({ space, subscription }: Props) {
  const showsNet = useSignal(true);
  return (
    <Dialog
      title={`How ${subscription.name} runs`}
      onClose={() => (space.inspected.value = null)}
      isWide
    >
      <nav class="tabs bar" aria-label="Explanations">
        <button data-first aria-current={showsNet.value} onClick={() => (showsNet.value = true)}>
          Petri net
        </button>
        <button aria-current={!showsNet.value} onClick={() => (showsNet.value = false)}>
          Why did it not fire?
        </button>
      </nav>
      {showsNet.value ? (
        <Net space={space} subscription={subscription} />
      ) : (
        <Why space={space} subscription={subscription} />
      )}
    </Dialog>
  );
}

function Net({ space, subscription: { name } }: Props) {
  const [turn, isFitted] = [useSignal(0), useSignal(true)];
  const stream = space.stream.peek();
  const span = useSignal(stream?.settings.clock === "live" ? SPANS["5 minutes"] : SPANS.day);
  const draw = (counts: boolean) => async (signal: AbortSignal) => {
    const newest = space.stream.peek()?.health.newest ?? null;
    const from = counts && newest !== null ? secondsOf(newest) - span.value : null;
    const load = () =>
      request("GET", `${space.subscriptions.pathOf(name)}/net`, {
        query: { counts, from },
        signal,
      });
    return (await inTurn(load, signal)).blob();
  };
  // The net alone comes at once, while counting replays the events.
  const { value: plain, fault: plainFault } = useLoaded(draw(false), [name]);
  const { value: tokens, fault } = useLoaded(
    async (signal) => plain && { span: span.value, picture: await draw(true)(signal) },
    [plain, turn.value, span.value],
  );
  const counted = tokens?.span === span.value ? tokens.picture : undefined;
  const picture = counted ?? plain;
  // As an image, it can run no script and fetch nothing.
  const url = useMemo(() => picture && URL.createObjectURL(picture), [picture]);
  useEffect(() => () => URL.revokeObjectURL(url ?? ""), [url]);
  return (
    <>
      <Fault text={plainFault ?? fault} />
      <div
        class="net"
        data-fitted={isFitted.value}
        tabIndex={0}
        role="group"
        aria-label="Petri net"
      >
        {url && <img src={url} alt={`The Petri net of ${name}`} />}
      </div>
      <footer class="bar">
        <label class="muted spring">
          {counted ? "The numbers are the tokens of the last" : "Counting the tokens of the last"}{" "}
          <select
            value={span.value}
            onChange={(event) => (span.value = Number(event.currentTarget.value))}
          >
            {Object.entries(SPANS).map(([text, seconds]) => (
              <option value={seconds}>{text}</option>
            ))}
          </select>
        </label>
        <IconButton
          icon="search"
          label="Full size"
          isPressed={!isFitted.value}
          onClick={() => (isFitted.value = !isFitted.value)}
        />
        <IconButton icon="replay" label="Count again" onClick={() => (turn.value += 1)} />
        <IconButton
          icon="download"
          label="Download as SVG"
          disabled={!picture}
          onClick={() => download(`${name}.svg`, picture ?? "")}
        />
      </footer>
    </>
  );
}
