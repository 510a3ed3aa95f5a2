// One match in a list.

import type { Colour } from "../../map/scene";
import type { Match } from "../api/types";
import { timeText, valueText } from "../format";
import { tinted } from "../ui/controls";

interface Props {
  match: Match;
  colour: Colour;
  /** The stream or edge, where that is not plain. */
  origin?: string;
  isNew?: boolean;
  isCurrent?: boolean;
  id?: string;
  onClick: () => void;
  onPointerEnter?: () => void;
}

export function MatchRow({ match, colour, origin, isNew, isCurrent, ...rest }: Props) {
  const values = Object.entries(match.values).filter(([, it]) => it !== null);
  return (
    <li class={isNew ? "new" : ""} style={tinted(colour)}>
      <button class="match" aria-current={isCurrent} {...rest}>
        <b class="clipped">{match.rule}</b>
        <time class="muted" title={String(match.at)}>
          {timeText(match.at)}
        </time>
        <span class="clipped details">
          {origin && <span class="muted">{origin}</span>}
          <span>{[...new Set(Object.values(match.subjects))].join(" · ")}</span>
          {values.slice(0, 4).map(([name, value]) => (
            <span class="muted">
              {name} {valueText(value)}
            </span>
          ))}
        </span>
      </button>
    </li>
  );
}
