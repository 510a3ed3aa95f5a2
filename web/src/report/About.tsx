// What was run, on what, and what went amiss.

import { countText } from "../console/format";
import { Prose } from "../console/ui/controls";
import { Icon } from "../console/ui/Icon";
import { facts, total } from "./data";
import { spanText, ZONE } from "./time";

export function Summary() {
  const lines: [string, string | null][] = [
    ["Rules", facts.rules_file],
    ["Input", facts.inputs.map((it) => (it === "-" ? "standard input" : it)).join("\n")],
    ["Columns", facts.columns],
    ["Events", countText(facts.events) + (facts.was_sorted ? ", sorted by time" : "")],
    ["Time", facts.span && spanText(facts.span, true) + ZONE],
    ["Matches", countText(total)],
    ["Made by", `Wayside ${facts.version}`],
  ];
  return (
    <div class="summary" tabIndex={0} data-first>
      {facts.warnings.map((text) => (
        <p class="caution">
          <Icon name="warning" />
          <span>
            <Prose text={text} />
          </span>
        </p>
      ))}
      <dl>
        {lines.map(
          ([name, text]) =>
            text && (
              <>
                <dt>{name}</dt>
                <dd>
                  <Prose text={text} />
                </dd>
              </>
            ),
        )}
        {facts.notes.map((text) => (
          <>
            <dt>Note</dt>
            <dd>
              <Prose text={text} />
            </dd>
          </>
        ))}
      </dl>
    </div>
  );
}

/** Colouring more than this would make the text slow to open. */
const MOST_COLOURED = 100_000;
/** Comments, text, and the word that begins a declaration. */
const MARKED = /(#.*|"(?:[^"\\\n]|\\.)*"|^[a-z]+\b)/m;

export function Source() {
  const { source, is_source_cut } = facts;
  const parts = source.length > MOST_COLOURED ? [source] : source.split(MARKED);
  const kindOf = (part: string) =>
    part.startsWith("#") ? "muted" : part.startsWith('"') ? "quoted" : "opening";
  return (
    <>
      {is_source_cut && <p class="caution">The file is long, so this is only its beginning.</p>}
      <pre class="source" tabIndex={0} data-first>
        {parts.map((part, index) => (index % 2 ? <span class={kindOf(part)}>{part}</span> : part))}
      </pre>
    </>
  );
}
