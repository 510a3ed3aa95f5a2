// The numbered subscriptions, each with its switch, its count and a small chart.

import { useComputed, useSignal } from "@preact/signals";
import { series } from "../../map/scene";
import type { Subscription } from "../api/types";
import { countText, durationText, plural } from "../format";
import type { Tally } from "../state/eventBase";
import { attempt, confirm } from "../state/notices";
import type { Workspace } from "../state/workspace";
import { Empty, Fault, IconButton, tinted } from "../ui/controls";
import { Icon } from "../ui/Icon";

const BARS = 30;
const MOST_ROWS = 100;

export function SubscriptionList({ space }: { space: Workspace }) {
  const [all, search] = [space.subscriptions.all.value, useSignal("")];
  const { every, byNumber } = space.base.counts.value;
  // A live chart ends now, and a recorded one with its last match.
  const last = useComputed(() => {
    const counts = space.base.counts.value;
    const isLive = space.stream.value?.settings.clock === "live";
    let newest = isLive ? Math.floor((space.now() ?? 0) / counts.every) : -Infinity;
    for (const { windows } of counts.byNumber.values())
      for (const it of windows.keys()) newest = Math.max(newest, it);
    return newest;
  }).value;
  const found = (all ?? []).filter((it) =>
    it.name.toLowerCase().includes(search.value.toLowerCase()),
  );
  const openLibrary = () => (space.dialog.value = "library");
  return (
    <section class="panel" aria-label="Subscriptions">
      <header class="bar">
        <h2>Subscriptions</h2>
        {space.maySubscribe && (
          <>
            <IconButton icon="library" label="Rule library" onClick={openLibrary} />
            <button id="new-rule" class="button primary" onClick={() => space.write()}>
              <Icon name="plus" /> New rule
            </button>
          </>
        )}
      </header>
      {(all?.length ?? 0) > 15 && (
        <input
          class="filter"
          type="search"
          placeholder="Find by name"
          aria-label="Find a subscription"
          onInput={(event) => (search.value = event.currentTarget.value)}
        />
      )}
      <div class="scrolls">
        {(all?.length === 0 || space.name === "") && (
          <Empty title="No subscriptions yet">
            <p>A subscription is a set of rules that runs on every event of a stream.</p>
            {space.maySubscribe && (
              <button class="button" onClick={openLibrary}>
                <Icon name="library" /> Browse the library
              </button>
            )}
          </Empty>
        )}
        <ul class="rows">
          {found.slice(0, MOST_ROWS).map((it) => (
            <Row
              key={it.number}
              space={space}
              it={it}
              tally={byNumber.get(it.number)}
              last={last}
              every={every}
            />
          ))}
        </ul>
        {found.length > MOST_ROWS && (
          <p class="padded muted">
            Search to find the other {countText(found.length - MOST_ROWS)}.
          </p>
        )}
      </div>
      {found.length > 0 && (
        <footer class="legend muted">A bar is {durationText(every)} of matches.</footer>
      )}
    </section>
  );
}

/** A compiler's error goes on to quote the rules, which the editor shows better. */
const gist = (reason: string) => reason.replace(/^error: /, "").replace(/\n.*/s, "");

interface ChartProps {
  tally: Tally | undefined;
  last: number;
  every: number;
}

function Row({ space, it, ...chart }: ChartProps & { space: Workspace; it: Subscription }) {
  const [isFocused, isOn] = [space.focused() === it, it.state === "active"];
  const total = chart.tally?.total ?? 0;
  const toggle = () =>
    attempt(space.subscriptions.change("POST", it.name, isOn ? "/pause" : "/activate"));
  const remove = async () => {
    if (
      !(await confirm(
        "Remove this subscription?",
        `\`${it.name}\` stops, and its matches stay.`,
        "Remove",
      ))
    )
      return;
    await space.subscriptions.change("DELETE", it.name);
    space.focus();
  };
  return (
    <li
      class="subscription"
      data-state={it.state}
      data-focused={isFocused}
      style={tinted(series(it.number))}
    >
      <button
        class="summary"
        aria-expanded={isFocused}
        onClick={() => space.focus(isFocused ? undefined : it)}
        onDblClick={() => attempt(space.edit(it.name))}
      >
        <span class="ordinal">{it.number}</span>
        <b class="clipped">{it.name}</b>
        <Bars {...chart} />
        <span class="count" aria-label={plural(total, "match", "matches")}>
          {countText(total)}
        </span>
      </button>
      <button
        class="switch"
        role="switch"
        aria-checked={isOn}
        aria-label={`Run ${it.name}`}
        title={it.state}
        onClick={toggle}
      />
      {it.state === "stopped" && <Fault text={`Stopped: ${gist(it.reason ?? "")}`} />}
      {isFocused && (
        <div class="doings">
          <button
            class="button small"
            disabled={!space.maySubscribe}
            onClick={() => attempt(space.edit(it.name))}
          >
            <Icon name="edit" /> Edit
          </button>
          <button
            class="button small"
            disabled={!space.maySubscribe}
            onClick={() => (space.inspected.value = it)}
          >
            <Icon name="net" /> Explain
          </button>
          <span class="muted spring number">version {it.version}</span>
          <IconButton icon="trash" label={`Remove ${it.name}`} onClick={() => attempt(remove())} />
        </div>
      )}
    </li>
  );
}

function Bars({ tally, last }: ChartProps) {
  // One more than the windows that the server counts in, since the first and last are partial.
  const counts = Array.from(
    { length: BARS + 1 },
    (_, index) => tally?.windows.get(last - BARS + index) ?? 0,
  );
  const most = Math.max(2, ...counts);
  const bar = (count: number, index: number) =>
    `M${index * 5 + 2} 14V${count ? 12 - (12 * count) / most : 13}`;
  const path = (isFilled: boolean) =>
    counts.map((it, index) => (it > 0 === isFilled ? bar(it, index) : "")).join("");
  return (
    <svg
      class="bars"
      viewBox={`0 0 ${counts.length * 5} 14`}
      preserveAspectRatio="none"
      aria-hidden="true"
    >
      <path class="none" d={path(false)} />
      <path d={path(true)} />
    </svg>
  );
}
