// Streams and their health, with the feeds that fill them and the outlets that matches leave by.

import { useSignal } from "@preact/signals";
import { get, path } from "../api/client";
import type { Stream } from "../api/types";
import { countText, timeText } from "../format";
import { attempt } from "../state/notices";
import { go, may, streams } from "../state/session";
import type { Workspace } from "../state/workspace";
import { Badge, Empty, Facts, Fault, Prose, Table, type Tone, useLoaded } from "../ui/controls";
import { Icon } from "../ui/Icon";
import { Health } from "./Health";
import { SendFile, StreamDialog } from "./StreamForms";

const REST = 3000;
const SHOWN_REJECTS = 50;

interface Feed {
  name: string;
  kind: string;
  state: string;
  fault: string | null;
  last_message: string | null;
}

interface Outlet {
  name: string;
  url?: string;
  broker?: string;
  topic?: string;
  state: string;
  behind: number;
  fault: { error: string; time: string } | null;
}

interface Reject {
  received: string;
  line: number;
  verdict: string;
  reason: string;
  record: string;
}

const TONES: Record<string, Tone> = {
  up: "good",
  active: "good",
  paused: "muted",
  down: "bad",
  failing: "bad",
};

function State({ state }: { state: string }) {
  return (
    <Badge tone={TONES[state] ?? "warn"}>
      {state.charAt(0).toUpperCase() + state.slice(1).replaceAll("_", " ")}
    </Badge>
  );
}

export function Streams({ space }: { space: Workspace }) {
  const editing = useSignal<{ stream?: Stream } | null>(null);
  const watch = async (name: string) => {
    if (name === space.name || (await space.discardDraft())) go("map", name);
  };
  return (
    <div class="page">
      <header>
        <h2>Streams</h2>
        {may("administer") && (
          <button class="button primary" onClick={() => (editing.value = {})}>
            <Icon name="plus" /> New stream
          </button>
        )}
      </header>
      {streams.value?.length === 0 && (
        <div class="card">
          <Empty title="No streams yet">
            <p>A stream takes the events of one fleet or one city, and rules run on it.</p>
          </Empty>
        </div>
      )}
      {streams.value?.map((stream) => (
        <section class="card" key={stream.name} aria-label={stream.name}>
          <header class="bar">
            <h3 class="fitted">{stream.name}</h3>
            <Health stream={stream} />
            <span class="spring" />
            {may("send", stream.name) && <SendFile stream={stream} />}
            {may("administer") && (
              <button class="button" onClick={() => (editing.value = { stream })}>
                Settings
              </button>
            )}
            <button class="button" onClick={() => attempt(watch(stream.name))}>
              Map
            </button>
          </header>
          <Fault text={stream.health.fault} />
          <Facts
            facts={[
              ["Last arrival", timeText(stream.health.last_arrival)],
              ["Newest event", timeText(stream.health.newest)],
              ["Sealed up to", timeText(stream.health.seal)],
              ["Events waiting", countText(stream.health.waiting)],
              ["Lateness", stream.settings.lateness],
              ["Locations", stream.form?.place.replace("nowhere", "none") ?? "–"],
            ]}
          />
          <Feeds stream={stream.name} />
          <Rejects stream={stream.name} />
        </section>
      ))}
      <Outlets />
      {editing.value && (
        <StreamDialog stream={editing.value.stream} onClose={() => (editing.value = null)} />
      )}
    </div>
  );
}

function Feeds({ stream }: { stream: string }) {
  const { value } = useLoaded(
    (signal) => get<{ feeds: Feed[] }>(path`streams/${stream}/feeds`, { signal }),
    [stream],
    REST,
  );
  if (!value?.feeds.length) return null;
  return (
    <Table heads={["Feed", "Kind", "State", "Last message", "Fault"]}>
      {value.feeds.map((it) => (
        <tr key={it.name}>
          <td>{it.name}</td>
          <td>{it.kind}</td>
          <td>
            <State state={it.state} />
          </td>
          <td>{timeText(it.last_message)}</td>
          <td class="wraps muted">
            <Prose text={it.fault ?? "–"} />
          </td>
        </tr>
      ))}
    </Table>
  );
}

function Rejects({ stream }: { stream: string }) {
  const { value } = useLoaded(
    (signal) => get<{ rejects: Reject[] }>(path`streams/${stream}/rejects`, { signal }),
    [stream],
    REST,
  );
  if (!value?.rejects.length) return null;
  const shown = value.rejects.slice(-SHOWN_REJECTS).reverse();
  return (
    <details>
      <summary>
        Records set aside lately <span class="muted">{countText(value.rejects.length)}</span>
      </summary>
      <Table heads={["Received", "Line", "Verdict", "Reason", "Record"]}>
        {shown.map((it) => (
          <tr>
            <td>{timeText(it.received)}</td>
            <td>{it.line}</td>
            <td>{it.verdict}</td>
            <td class="wraps">
              <Prose text={it.reason} />
            </td>
            <td class="wraps muted">{it.record}</td>
          </tr>
        ))}
      </Table>
    </details>
  );
}

function Outlets() {
  const { value } = useLoaded(
    (signal) => get<{ outlets: Outlet[] }>("outlets", { signal }),
    [],
    REST,
  );
  if (!value?.outlets.length) return null;
  return (
    <>
      <header>
        <h2>Your outlets</h2>
      </header>
      <div class="card">
        <Table heads={["Outlet", "Sends to", "State", "Behind by", "Last fault"]}>
          {value.outlets.map((it) => (
            <tr key={it.name}>
              <td>{it.name}</td>
              <td class="wraps">{it.url ?? `${it.broker ?? ""}: ${it.topic ?? ""}`}</td>
              <td>
                <State state={it.state} />
              </td>
              <td>{countText(it.behind)}</td>
              <td class="wraps muted">
                <Prose text={it.fault ? `${timeText(it.fault.time)}: ${it.fault.error}` : "–"} />
              </td>
            </tr>
          ))}
        </Table>
      </div>
    </>
  );
}
