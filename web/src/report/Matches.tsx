// The matches as a table, of which only the rows in sight exist.

import { useSignal } from "@preact/signals";
import { useLayoutEffect } from "preact/hooks";
import { download, type Format, matchesText } from "../console/export";
import { countText, plural } from "../console/format";
import { Empty, ExportMenu, tinted } from "../console/ui/controls";
import { colourOf, exactly, facts, type Row, rows, total } from "./data";
import { Details, valuesOf } from "./Details";
import { useSize } from "./size";
import { chosen, clearFilters, isFiltered, opened, search, shown } from "./state";
import { timeText, ZONE } from "./time";

const [ROW, SPARE] = [30, 6];

const hasValues = rows.some((it) => Object.keys(it.match.values).length > 0);
const ruleWidth = facts.rules.reduce(
  (most, it) => Math.max(most, it.count > 0 ? it.name.length : 0),
  8,
);
const timeWidth = Math.max(
  8,
  ...[...rows.slice(0, 50), ...rows.slice(-50)].map((it) => timeText(it.at).length),
);

function Line({ row, index }: { row: Row; index: number }) {
  const subjects = Object.values(row.match.subjects).join(", ");
  const values = valuesOf(row, true).map(([name, text]) => `${name} ${text}`);
  return (
    <div
      role="row"
      id={`row-${index}`}
      aria-rowindex={index + 2}
      aria-selected={row === opened.value}
      style={{ top: `${(index + 1) * ROW}px`, ...tinted(colourOf(row.rule)) }}
      onClick={() => (chosen.value = row)}
    >
      <span role="gridcell" class="muted">
        {timeText(row.at)}
      </span>
      <span role="gridcell">
        <i class="dot" />
        {row.match.rule}
      </span>
      <span role="gridcell">{subjects}</span>
      {hasValues && (
        <span role="gridcell" class="muted extra">
          {values.join(", ")}
        </span>
      )}
    </div>
  );
}

function Grid() {
  const [{ box, height }, top] = [useSize(), useSignal(0)];
  const [list, row] = [shown.value, opened.value];
  const at = row ? list.indexOf(row) : -1;
  useLayoutEffect(() => box.current?.scrollTo(0, 0), [list]);
  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return;
    if (at >= 0)
      element.scrollTop = Math.min(
        at * ROW,
        Math.max(element.scrollTop, (at + 2) * ROW - element.clientHeight),
      );
    top.value = element.scrollTop;
  }, [list, at, height]);
  const onKeyDown = (event: KeyboardEvent) => {
    const page = Math.max(1, Math.floor(height / ROW) - 2);
    const steps: Record<string, number> = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: page,
      PageUp: -page,
      Home: -Infinity,
      End: Infinity,
      Enter: 0,
    };
    const step = steps[event.key];
    if (step === undefined) return;
    event.preventDefault();
    const to = at < 0 && Number.isFinite(step) ? Math.ceil(top.value / ROW) : at + step;
    chosen.value = list[Math.max(0, Math.min(list.length - 1, to))] ?? null;
  };
  const first = Math.max(0, Math.floor(top.value / ROW) - SPARE);
  return (
    <div
      ref={box}
      class={hasValues ? "grid with-values" : "grid"}
      role="grid"
      tabIndex={0}
      aria-label="Matches"
      aria-rowcount={list.length + 1}
      aria-activedescendant={row ? `row-${at}` : undefined}
      style={{ "--time": `${timeWidth + 1}ch`, "--rule": `${ruleWidth + 3}ch` }}
      onScroll={({ currentTarget }) => (top.value = currentTarget.scrollTop)}
      onKeyDown={onKeyDown}
    >
      <div role="rowgroup" style={{ height: `${(list.length + 1) * ROW}px` }}>
        <div role="row" class="heads" aria-rowindex={1}>
          <span role="columnheader">At{ZONE && ` (${ZONE.trim()})`}</span>
          <span role="columnheader">Rule</span>
          <span role="columnheader">Subjects</span>
          {hasValues && (
            <span role="columnheader" class="extra">
              Values
            </span>
          )}
        </div>
        {list.slice(first, first + Math.ceil(height / ROW) + 2 * SPARE).map((it, index) => (
          <Line key={first + index} row={it} index={first + index} />
        ))}
      </div>
    </div>
  );
}

function save(format: Format) {
  download(
    `matches.${format}`,
    matchesText(shown.value.map(exactly), format, facts.place === "metres"),
  );
}

export function Matches() {
  const [count, row] = [shown.value.length, opened.value];
  const onKeyDown = ({ key }: KeyboardEvent) => {
    if (key !== "Escape" || !row || document.activeElement?.closest(".bar:has(input)")) return;
    close();
  };
  const close = () => {
    chosen.value = null;
    document.querySelector<HTMLElement>(".grid")?.focus();
  };
  return (
    <section class="matches card" aria-label="Matches" onKeyDown={onKeyDown}>
      <header class="bar">
        <h2>
          Matches{" "}
          <span class="muted" aria-live="polite">
            {countText(count)}
            {count < total && ` of ${countText(total)}`}
          </span>
        </h2>
        {total > 0 && (
          <input
            type="search"
            aria-label="Search the matches"
            placeholder="Search ids and values"
            value={search.value}
            onInput={({ currentTarget }) => (search.value = currentTarget.value)}
          />
        )}
        {count > 0 && <ExportMenu what="these matches" save={save} />}
      </header>
      {rows.length < total && (
        <p class="caution">
          There was room to list {countText(rows.length)} of the {plural(total, "match", "matches")}
          . The table, map, search and export hold that sample. Without a search, the counts and the
          timeline are exact.
        </p>
      )}
      {count > 0 ? (
        <Grid />
      ) : isFiltered.value ? (
        <Empty title="No match fits">
          <button class="button" onClick={clearFilters}>
            Clear the filters
          </button>
        </Empty>
      ) : (
        total === 0 && (
          <Empty title="No matches">
            <p>
              No rule matched in {plural(facts.events, "event")}. <code>wayside why</code> shows how
              near a rule came.
            </p>
          </Empty>
        )
      )}
      {row && <Details row={row} onClose={close} />}
    </section>
  );
}
