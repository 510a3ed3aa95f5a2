// One value over the time of a story, with the match shaded and a line at the replay's moment.

import { useComputed } from "@preact/signals";
import { numberText, secondsOf } from "../format";
import { type Evidence, LIGHTS, type Story } from "../state/evidence";
import { tinted } from "../ui/controls";
import type { Line, Plot } from "./plots";

const MOST_BANDS = 200;

interface Props {
  plot: Plot;
  story: Story;
  evidence: Evidence;
}

export function Chart({ plot, story: { first, last }, evidence }: Props) {
  const { match } = evidence.alert;
  const across = (seconds: number) => (100 * (seconds - first)) / (last - first);
  const [start, end] = [across(secondsOf(match.start)), across(secondsOf(match.end))];
  const cursor = useComputed(() => `${across(evidence.now.value)}%`);
  const seek = (event: PointerEvent & { currentTarget: Element }) => {
    if (event.buttons !== 1) return;
    const { left, width } = event.currentTarget.getBoundingClientRect();
    evidence.seek(
      first + (last - first) * Math.max(0, Math.min(1, (event.clientX - left) / width)),
    );
  };
  const values = plot.lines.flatMap((line) => line.points.map((it) => Number(it[1])));
  const low = values.reduce((a, b) => Math.min(a, b), 0);
  const high = values.reduce((a, b) => Math.max(a, b), 0);
  const down = (value: number | string) => 92 - (84 * (Number(value) - low)) / (high - low || 1);
  const isFlat = plot.isText || values.every((it) => it === values[0]);
  return (
    <figure class="chart">
      <figcaption>
        <span class="clipped spring">
          {plot.title} <span class="muted">{plot.unit}</span>
        </span>
        {plot.lines.slice(0, 3).map((line) => (
          <Reading line={line} evidence={evidence} />
        ))}
      </figcaption>
      <div class="axis muted">
        {!isFlat &&
          [high, low].map((it) => <span>{numberText(it, Math.abs(it) < 10 ? 1 : 0)}</span>)}
      </div>
      <svg
        height={isFlat ? 14 * plot.lines.length + 4 : 62}
        role="img"
        aria-label={`${plot.title} over time`}
        onPointerDown={seek}
        onPointerMove={seek}
      >
        <rect class="span" x={`${start}%`} width={`${Math.max(0.6, end - start)}%`} height="100%" />
        {isFlat ? (
          plot.lines.map((line, row) => <Bands line={line} row={row} across={across} />)
        ) : (
          <svg viewBox="0 0 100 100" preserveAspectRatio="none">
            <path class="zero" d={`M0 ${down(0)}H100`} />
            {plot.lines.map(({ colour, points }) => (
              <path
                style={tinted(colour)}
                d={`M${points.map(([at, it]) => `${across(at)} ${down(it)}`).join("L")}h0`}
              />
            ))}
          </svg>
        )}
        <line x1={cursor} x2={cursor} y2="100%" />
      </svg>
    </figure>
  );
}

function Reading({ line: { id, colour, points }, evidence }: { line: Line; evidence: Evidence }) {
  const text = useComputed(() => {
    const value = points.findLast(([at]) => at <= evidence.now.value)?.[1] ?? "–";
    return typeof value === "number" ? numberText(value, Math.abs(value) < 1 ? 2 : 1) : value;
  });
  return (
    <b class="reading clipped" title={id} style={tinted(colour)}>
      {text}
    </b>
  );
}

function Bands({
  line: { points, colour },
  row,
  across,
}: {
  line: Line;
  row: number;
  across: (seconds: number) => number;
}) {
  const changes = points
    .filter((it, index) => it[1] !== points[index - 1]?.[1])
    .slice(0, MOST_BANDS);
  return (
    <g class="bands">
      {changes.map(([at, value], index) => {
        const until = changes[index + 1]?.[0] ?? points.at(-1)?.[0] ?? at;
        const light = LIGHTS.get(String(value));
        const width = `${Math.max(0.6, across(until) - across(at))}%`;
        return (
          <rect
            x={`${across(at)}%`}
            width={width}
            y={14 * row + 5}
            height="8"
            rx="2"
            opacity={light ? 0.85 : index % 2 ? 0.7 : 0.35}
            style={tinted(light ?? colour)}
          >
            <title>{value}</title>
          </rect>
        );
      })}
    </g>
  );
}
