// The panel in which rules are written, tried and activated.

import type { EditorView } from "@codemirror/view";
import { useSignal } from "@preact/signals";
import { useRef } from "preact/hooks";
import { series } from "../../map/scene";
import type { Diagnostic } from "../api/types";
import { download, type Format, matchesText } from "../export";
import { countText, plural } from "../format";
import { MatchRow } from "../panels/MatchRow";
import type { Draft } from "../state/draft";
import { attempt } from "../state/notices";
import type { Workspace } from "../state/workspace";
import { ExportMenu, Fault, IconButton, Prose, tinted, useFocus } from "../ui/controls";
import { Icon } from "../ui/Icon";
import { Code } from "./Code";
import { editOf, rangeOf } from "./spans";

/** How far back a backtest may go, in seconds. */
const SPANS = { "last 10 min": 600, "last hour": 3600, "last day": 86_400, "all events": 0 };

interface Props {
  space: Workspace;
  draft: Draft;
}

export function Editor({ space, draft }: Props) {
  const view = useRef<EditorView | null>(null);
  const panel = useFocus<HTMLElement>(() => "#new-rule");
  const isLive = space.stream.peek()?.settings.clock === "live";
  const [span, work] = [useSignal(isLive ? 600 : 0), useSignal<"test" | "save" | null>(null)];
  const checked = draft.checked.value;
  const isBroken = checked?.text === draft.text.value && !checked.compiles;
  const start = (what: "test" | "save") => {
    if (work.value !== null || isBroken) return;
    const now = space.now();
    const from = span.value > 0 && now !== null ? now - span.value : null;
    work.value = what;
    attempt(
      (what === "test" ? draft.test(from) : space.saveDraft()).finally(() => (work.value = null)),
    );
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    start(event.shiftKey ? "test" : "save");
  };
  const around = () => ({
    columns: space.stream.value?.columns ?? [],
    uploads: space.uploads.value.map((it) => it.name),
  });
  return (
    <section class="panel editor" aria-label="Rule editor" ref={panel} onKeyDown={onKeyDown}>
      <header class="bar">
        <IconButton
          icon="back"
          label="Close the editor"
          onClick={() => attempt(space.discardDraft())}
        />
        {draft.of ? (
          <h2>
            <span class="ordinal" style={tinted(series(draft.of.number))}>
              {draft.of.number}
            </span>{" "}
            {draft.of.name} <span class="muted">version {draft.of.version}</span>
          </h2>
        ) : (
          <input
            class="title"
            aria-label="Name of the subscription"
            placeholder={draft.finalName() || "Untitled"}
            value={draft.name.value}
            onInput={(event) => (draft.name.value = event.currentTarget.value)}
          />
        )}
        <button class="button quiet" onClick={() => (space.dialog.value = "library")}>
          <Icon name="library" /> Library
        </button>
        <button class="button quiet" onClick={() => (space.dialog.value = "files")}>
          <Icon name="file" /> Files
        </button>
      </header>
      <Code draft={draft} around={around} viewRef={view} />
      <Remarks draft={draft} view={view} />
      <Results space={space} draft={draft} />
      <footer class="bar">
        <button
          class="button"
          title="Ctrl+Shift+Enter"
          disabled={isBroken}
          aria-busy={work.value === "test"}
          onClick={() => start("test")}
        >
          <Icon name="replay" /> Backtest
        </button>
        <select
          class="plain"
          aria-label="Events to backtest on"
          value={span.value}
          onChange={(event) => (span.value = Number(event.currentTarget.value))}
        >
          {Object.entries(SPANS).map(([name, seconds]) => (
            <option value={seconds}>{name}</option>
          ))}
        </select>
        <span class="spring" />
        <button
          class="button primary"
          title="Ctrl+Enter"
          disabled={isBroken}
          aria-busy={work.value === "save"}
          onClick={() => start("save")}
        >
          {draft.of ? "Save" : "Activate"}
        </button>
      </footer>
    </section>
  );
}

function Remarks({ draft, view }: { draft: Draft; view: { current: EditorView | null } }) {
  const checked = draft.checked.value;
  if (!checked)
    return (
      <div class="remarks">
        {draft.fault.value ? (
          <Fault text={draft.fault.value} />
        ) : (
          <p class="verdict muted">Checking…</p>
        )}
      </div>
    );
  // A span is good only for the text that was checked.
  const isStale = checked.text !== draft.text.value;
  const show = ({ span }: Diagnostic) => {
    const { from, to } = rangeOf(checked.text, span);
    view.current?.dispatch({ selection: { anchor: from, head: to }, scrollIntoView: true });
    view.current?.focus();
  };
  const advice = (it: Diagnostic["advice"][number]) => {
    const changes = editOf(checked.text, it);
    const apply = () => {
      if (changes)
        view.current?.dispatch({
          changes,
          selection: { anchor: changes.from + changes.insert.length },
        });
      view.current?.focus();
    };
    return (
      <p class="advice">
        <span>
          <Prose text={it.text} />
        </span>
        {changes && (
          <button class="button small" disabled={isStale} title={changes.insert} onClick={apply}>
            Fix
          </button>
        )}
      </p>
    );
  };
  return (
    <div class={isStale ? "remarks stale" : "remarks"} role="status">
      {checked.compiles && (
        <p class="verdict">
          <Icon name="check" /> <b>Compiles</b>
          <span class="muted clipped">{checked.rules.join(", ") || "but has no rule yet"}</span>
        </p>
      )}
      {checked.diagnostics.map((it) => (
        <div class="remark" style={tinted(it.is_error ? "bad" : "warn")}>
          <button disabled={isStale} onClick={() => show(it)}>
            <b>
              {it.is_error ? "Error" : "Warning"} in line {it.line}
            </b>{" "}
            <Prose text={it.message} />
          </button>
          {it.advice.map(advice)}
        </div>
      ))}
    </div>
  );
}

function Results({ space, draft }: Props) {
  const backtest = draft.backtest.value;
  if (!backtest) return null;
  const { matches, total, text, warnings } = backtest;
  const save = (format: Format) =>
    download(`backtest.${format}`, matchesText(matches, format, space.place.value === "metres"));
  const notes = [
    total > matches.length && `the first ${countText(matches.length)} are shown`,
    text !== draft.text.value && "before your last edit",
  ];
  return (
    <section class="results" aria-label="Backtest">
      <header class="bar">
        <h3 aria-live="polite">
          Backtest: {plural(total, "match", "matches")}{" "}
          <span class="muted">{notes.filter(Boolean).join(", ")}</span>
        </h3>
        {total > 0 && <ExportMenu what="those shown" save={save} />}
        <IconButton
          icon="close"
          label="Close the backtest"
          onClick={() => (draft.backtest.value = null)}
        />
      </header>
      <ul class="rows">
        {draft.unsaid(warnings).map((it) => (
          <li class="remark" style={tinted("warn")}>
            <b>Warning in line {it.line}</b> <Prose text={it.message} />
          </li>
        ))}
        {matches.map((match) => (
          <MatchRow
            match={match}
            colour="accent"
            isCurrent={match === draft.chosenMatch.value}
            onClick={() => (draft.chosenMatch.value = match)}
          />
        ))}
      </ul>
    </section>
  );
}
