// How many matches each rule has. Pressing rules shows only theirs.

import { useSignal } from "@preact/signals";
import { countText } from "../console/format";
import { tinted } from "../console/ui/controls";
import { colourOf, rules } from "./data";
import { chosenRules, counts, isAmong, toggleRule } from "./state";

const AT_A_TIME = 200;
/** A few stay as they were written, and of many the busiest come first. */
const ordered = rules.length > 12 ? rules.toSorted((a, b) => b.count - a.count) : rules;

export function Counts() {
  const [limit, chosen] = [useSignal(AT_A_TIME), chosenRules.value];
  const most = counts.value.reduce((most, it) => Math.max(most, it), 1);
  return (
    <section class="counts card" aria-label="Counts by rule">
      <header class="bar">
        <h2>
          Rules <span class="muted">{countText(rules.length)}</span>
        </h2>
        {chosen.size > 0 && (
          <button class="button small" onClick={() => (chosenRules.value = new Set())}>
            Show all
          </button>
        )}
      </header>
      <ul>
        {ordered.slice(0, limit.value).map(({ name, index, count: all }) => {
          const count = counts.value[index] ?? 0;
          return (
            <li>
              <button
                class={isAmong(chosen, index) && all > 0 ? "rule" : "rule muted"}
                style={{ ...tinted(colourOf(index)), "--share": `${(100 * count) / most}%` }}
                title={name}
                aria-pressed={chosen.has(index)}
                onClick={() => toggleRule(index)}
              >
                <span class="clipped">
                  <i class="dot" />
                  {name}
                </span>{" "}
                <b class="number">{countText(count)}</b>
              </button>
            </li>
          );
        })}
        {limit.value < rules.length && (
          <li class="padded">
            <button class="link" onClick={() => (limit.value += AT_A_TIME)}>
              Show more rules
            </button>
          </li>
        )}
      </ul>
    </section>
  );
}
