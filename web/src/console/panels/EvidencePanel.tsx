// Why a match fired: its values, and the events behind it as charts and as a table.

import { useSignal } from "@preact/signals";
import { useMemo, useRef } from "preact/hooks";
import { series } from "../../map/scene";
import { download, eventsText, type Format, locationOf } from "../export";
import {
  countText,
  durationText,
  locationText,
  measureText,
  secondsOf,
  speedText,
  timeText,
  valueText,
} from "../format";
import type { Evidence, Story } from "../state/evidence";
import { attempt } from "../state/notices";
import type { Workspace } from "../state/workspace";
import { ExportMenu, Facts, Fault, IconButton, Table, tinted, useFocus } from "../ui/controls";
import { Chart } from "./Chart";
import { plotsOf } from "./plots";

const SHOWN_EVENTS = 300;

export function EvidencePanel({ space, evidence }: { space: Workspace; evidence: Evidence }) {
  const { alert } = evidence;
  const [{ match }, story, latest] = [alert, evidence.story.value, useRef(alert)];
  latest.current = alert;
  const panel = useFocus<HTMLElement>(() => `#alert-${latest.current.cursor}`);
  const lasted = secondsOf(match.end) - secondsOf(match.start);
  const save = (format: Format) =>
    download(`${match.rule}-${alert.cursor}.${format}`, eventsText(story?.events ?? [], format));
  const isEditable =
    space.maySubscribe &&
    space.owns(alert) &&
    space.subscriptions.all.value?.some((it) => it.number === alert.number);
  return (
    <section
      class="panel"
      aria-label="Evidence"
      tabIndex={-1}
      ref={panel}
      style={tinted(series(alert.number))}
    >
      <header class="bar">
        <IconButton icon="back" label="Back to the alerts" onClick={() => space.open(null)} />
        <h2>{match.rule}</h2>
        <IconButton icon="up" label="The newer alert" onClick={() => space.step(-1)} />
        <IconButton icon="down" label="The older alert" onClick={() => space.step(1)} />
        {story?.events.length ? <ExportMenu what="the events" save={save} /> : null}
      </header>
      <div class="scrolls">
        <p class="origin">
          <span class="ordinal">{alert.number}</span>
          <span class="clipped spring">
            {alert.subscription}{" "}
            <span class="muted">
              version {alert.version} {!space.owns(alert) && `on ${alert.edge ?? alert.stream}`}
            </span>
          </span>
          {isEditable && (
            <button class="link" onClick={() => attempt(space.edit(alert.subscription))}>
              Open the rule
            </button>
          )}
        </p>
        <Facts
          facts={[
            ["Certain at", <time title={String(match.at)}>{timeText(match.at)}</time>],
            ["Lasted", lasted > 0 ? durationText(lasted) : "an instant"],
            ...Object.entries(match.subjects).map(([name, id]) => {
              const colour = story?.actors.find((it) => it.id === id)?.colour;
              return [
                name,
                colour ? (
                  <span class="actor" style={tinted(colour)}>
                    {id}
                  </span>
                ) : (
                  id
                ),
              ] as const;
            }),
            ...Object.entries(match.values).map(
              ([name, it]) => [name, <b title={String(it)}>{valueText(it)}</b>] as const,
            ),
          ]}
        />
        <Fault text={evidence.fault.value} />
        {story?.events.length === 0 && (
          <p class="padded muted">The stream has kept no events of this match.</p>
        )}
        {story?.events.length ? (
          <Telling key={alert.cursor} evidence={evidence} story={story} />
        ) : null}
      </div>
    </section>
  );
}

function Telling({ evidence, story }: { evidence: Evidence; story: Story }) {
  const plots = useMemo(() => plotsOf(story), [story]);
  const [{ events, leftOut }, isOpen] = [story, useSignal(plots.length === 0)];
  const fields = [...new Set(events.flatMap((it) => Object.keys(it.fields)))];
  const omitted = leftOut + Math.max(0, events.length - SHOWN_EVENTS);
  return (
    <>
      {plots.map((plot) => (
        <Chart plot={plot} story={story} evidence={evidence} />
      ))}
      <details open={isOpen.value} onToggle={(event) => (isOpen.value = event.currentTarget.open)}>
        <summary>
          Events <span class="muted">{countText(events.length + leftOut)}</span>
        </summary>
        {isOpen.value && (
          <Table heads={["Time", "Agent", "Speed", "Heading", "Location", ...fields]}>
            {events.slice(0, SHOWN_EVENTS).map((it) => (
              <tr>
                <td>
                  <button
                    class="link"
                    title={String(it.time)}
                    onClick={() => evidence.seek(secondsOf(it.time))}
                  >
                    {timeText(it.time) + (/\.\d+(?=Z$)/.exec(String(it.time))?.[0] ?? "")}
                  </button>
                </td>
                <td>{it.id}</td>
                <td>{speedText(it.speed)}</td>
                <td>{measureText(it.heading, "°", 0)}</td>
                <td>{locationText(locationOf(it))}</td>
                {fields.map((name) => (
                  <td>{Object.hasOwn(it.fields, name) && it.fields[name]}</td>
                ))}
              </tr>
            ))}
          </Table>
        )}
        {omitted > 0 && <p class="padded muted">{countText(omitted)} more are not listed.</p>}
      </details>
    </>
  );
}
