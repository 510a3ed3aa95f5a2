// The latest matches, as they come.

import { useSignal } from "@preact/signals";
import { useRef } from "preact/hooks";
import { series } from "../../map/scene";
import { download, type Format, matchesText } from "../export";
import { plural } from "../format";
import { type Alert, PAGE, type Scope } from "../state/eventBase";
import { attempt, tell } from "../state/notices";
import type { Workspace } from "../state/workspace";
import { Empty, ExportMenu } from "../ui/controls";
import { MatchRow } from "./MatchRow";

const MOST_EXPORTED = 500_000;
/** For how many milliseconds the list stands still after the pointer has moved over it. */
const AIMING = 2000;
/** No subscription can have these names. */
const [THIS_STREAM, EVERYWHERE] = ["/", "*"];

export function Alerts({ space, isHidden }: { space: Workspace; isHidden: boolean }) {
  const { base } = space;
  const [scope, latest] = [base.scope.value, base.alerts.value];
  const [list, timer] = [useRef<HTMLDivElement>(null), useRef(0)];
  /** Rows must not slide away from one who is reading or aiming at them. */
  const held = useSignal<{ alerts: readonly Alert[]; hasOlder: boolean; scope: Scope } | null>(
    null,
  );
  const { alerts, hasOlder } =
    held.value?.scope === scope ? held.value : { alerts: latest, hasOlder: base.hasOlder.value };
  const hold = () => {
    if (alerts?.length && held.value?.alerts !== alerts) held.value = { alerts, hasOlder, scope };
    clearTimeout(timer.current);
    timer.current = window.setTimeout(() => {
      if (!list.current?.scrollTop) held.value = null;
    }, AIMING);
  };
  const release = () => {
    list.current?.scrollTo(0, 0);
    held.value = null;
  };
  const loadOlder = async () => {
    const older = await base.before(alerts?.at(-1)?.cursor);
    held.value = {
      alerts: [...(alerts ?? []), ...older.slice(0, PAGE)],
      hasOlder: older.length > PAGE,
      scope,
    };
  };
  const choose = (value: string) => {
    if (value === EVERYWHERE) attempt(base.choose({}));
    else space.focus(space.subscriptions.all.value?.find((it) => it.name === value));
  };
  const save = async (format: Format) => {
    const matches = (await base.everything(MOST_EXPORTED)).map((it) => it.match);
    const name = [scope.stream ?? "all", scope.subscription ?? "matches"].join("-");
    // Points of several streams may be of either kind, so they get the neutral names.
    const isPlain = scope.stream === undefined || space.place.value === "metres";
    download(`${name}.${format}`, matchesText(matches, format, isPlain));
    tell(`Exported ${plural(matches.length, "match", "matches")}.`);
  };
  const hasNewer = latest?.[0]?.cursor !== alerts?.[0]?.cursor;
  return (
    <section class="panel" aria-label="Alerts" hidden={isHidden}>
      <header class="bar">
        <h2>Alerts</h2>
        <select
          class="plain"
          aria-label="Which alerts"
          value={scope.subscription ?? (scope.stream ? THIS_STREAM : EVERYWHERE)}
          onChange={(event) => choose(event.currentTarget.value)}
        >
          {space.name && <option value={THIS_STREAM}>All subscriptions</option>}
          {space.subscriptions.all.value?.map(({ name }) => (
            <option key={name} value={name}>
              {name}
            </option>
          ))}
          <option value={EVERYWHERE}>All streams</option>
        </select>
        <ExportMenu what="the alerts" save={(format) => attempt(save(format))} />
      </header>
      {hasNewer && (
        <button class="button primary small newer" onClick={release}>
          New alerts
        </button>
      )}
      <div
        class="scrolls"
        ref={list}
        onPointerMove={hold}
        onScroll={hold}
        onPointerLeave={() => (space.hovered.value = null)}
      >
        {alerts?.length === 0 && (
          <Empty title="No alerts yet">
            <p>Matches appear here, and on the map, the moment that they are certain.</p>
          </Empty>
        )}
        <ul class="rows">
          {alerts?.map((it) => (
            <MatchRow
              key={it.cursor}
              id={`alert-${it.cursor}`}
              match={it.match}
              colour={series(it.number)}
              origin={space.owns(it) ? undefined : (it.edge ?? it.stream)}
              isNew={performance.now() - (it.born ?? -Infinity) < 2500}
              onClick={() => space.open(it)}
              onPointerEnter={() => (space.hovered.value = it.cursor)}
            />
          ))}
        </ul>
        {hasOlder && (
          <button class="button quiet more" onClick={() => attempt(loadOlder())}>
            Show older
          </button>
        )}
      </div>
    </section>
  );
}
