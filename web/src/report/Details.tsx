// All that is known of one match.

import type { Time } from "../console/api/types";
import { durationText, locationText, numberText, secondsOf } from "../console/format";
import { Facts, IconButton, tinted } from "../console/ui/controls";
import { colourOf, exactly, facts, type Row } from "./data";
import { search } from "./state";
import { timeText, ZONE } from "./time";

/** Each value's name, and its text with its unit. */
export function valuesOf(row: Row, isShort: boolean): [string, string][] {
  const units = new Map(Object.entries(facts.rules[row.rule]?.units ?? {}));
  return Object.entries(exactly(row).values).map(([name, value]) => {
    if (typeof value !== "number") return [name, String(value ?? "–")];
    const text = isShort
      ? numberText(value)
      : String(Number.isInteger(value) ? value : Number(value.toPrecision(12)));
    return [name, `${text} ${units.get(name) ?? ""}`.trim()];
  });
}

export function Details({ row, onClose }: { row: Row; onClose: () => void }) {
  const { id, rule, start, end, subjects, location } = row.match;
  const millis = (time: Time) => Math.round(secondsOf(time) * 1000);
  const when = (name: string, time: number) => [name, timeText(time) + ZONE] as const;
  const lasted = ["Lasted", durationText((millis(end) - millis(start)) / 1000)] as const;
  const subject = ([name, id]: [string, string]) =>
    [
      name,
      <button class="link" title="Search for it" onClick={() => (search.value = id)}>
        {id}
      </button>,
    ] as const;
  return (
    <section class="details" aria-label="The match" tabIndex={-1}>
      <div class="bar" style={tinted(colourOf(row.rule))}>
        <h3>
          <i class="dot" />
          {rule} <span class="muted">{id}</span>
        </h3>
        <IconButton icon="close" label="Close the match" onClick={onClose} />
      </div>
      <Facts
        facts={[
          ...Object.entries(subjects).map(subject),
          ...valuesOf(row, false),
          ...(start === end
            ? []
            : [when("Start", millis(start)), when("End", millis(end)), lasted]),
          ...(start === end && millis(end) !== row.at ? [when("Event", millis(end))] : []),
          when("At", row.at),
          ...(location ? [["Location", locationText(location)] as const] : []),
        ]}
      />
    </section>
  );
}
