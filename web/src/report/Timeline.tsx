// Matches over time. Dragging or the arrow keys choose a stretch of it.

import { useSignal } from "@preact/signals";
import { useMemo, useRef } from "preact/hooks";
import { countText, durationText, plural } from "../console/format";
import { type Bars, barsOf } from "./bars";
import { useSize } from "./size";
import { brush, chosenRules, opened, search, zoom } from "./state";
import { roundStep, spanText, tickText } from "./time";

const [HEIGHT, TOP, AXIS, BAR_PIXELS, TICK_PIXELS] = [76, 6, 20, 6, 90];

function Plot({ bars, width }: { bars: Bars; width: number }) {
  const { from, step, stacks, totals, events } = bars;
  const [pitch, most, busiest] = [
    width / stacks.length,
    Math.max(1, ...totals),
    Math.max(1, ...events),
  ];
  const outline = events.map(
    (it, bar) => `V${HEIGHT - ((HEIGHT - TOP) * it) / busiest}H${(bar + 1) * pitch}`,
  );
  const every = roundStep((TICK_PIXELS / pitch) * step);
  const ticks = [];
  for (let time = Math.ceil(from / every) * every; ticks.length < 100; time += every) {
    const x = ((time - from) / step) * pitch;
    if (x > width - 28) break;
    if (x > 28) ticks.push({ x, text: tickText(time, every) });
  }
  return (
    <>
      <path class="events" d={`M0 ${HEIGHT}${outline.join("")}V${HEIGHT}z`} />
      {stacks.map((stack, bar) => {
        let y = HEIGHT;
        return [...stack].sort().map(([colour, count]) => {
          const height = Math.max(1.5, (0.8 * HEIGHT * count) / most);
          y -= height;
          return (
            <rect
              x={bar * pitch + 0.5}
              y={y}
              width={Math.max(1, pitch - 1)}
              height={height}
              fill={`var(--${colour})`}
            />
          );
        });
      })}
      <path
        class="axis"
        d={`M0 ${HEIGHT + 0.5}H${width}${ticks.map(({ x }) => `M${x} ${HEIGHT}v4`).join("")}`}
      />
      {ticks.map(({ x, text }) => (
        <text x={x} y={HEIGHT + 16}>
          {text}
        </text>
      ))}
    </>
  );
}

export function Timeline() {
  const { box, width } = useSize();
  const most = Math.max(10, width / BAR_PIXELS);
  const bars = useMemo(() => barsOf(most), [most, zoom.value, chosenRules.value, search.value]);
  const plot = useMemo(() => <Plot bars={bars} width={width} />, [bars]);
  const { from, step, totals } = bars;
  const hovered = useSignal<number | null>(null);
  /** The bars at which a choice began and now ends. */
  const ends = useRef({ anchor: 0, head: 0, isDragged: false });

  const xOf = (time: number) =>
    Math.max(0, Math.min(width, ((time - from) / step / totals.length) * width));
  const within = (bar: number) => Math.max(0, Math.min(totals.length - 1, Math.floor(bar)));
  const barAt = ({ clientX }: PointerEvent) =>
    within(((clientX - (box.current?.getBoundingClientRect().left ?? 0)) / width) * totals.length);
  const choose = (anchor: number, head: number) => {
    Object.assign(ends.current, { anchor, head });
    const [start, end] = [
      from + Math.min(anchor, head) * step,
      from + (Math.max(anchor, head) + 1) * step,
    ];
    if (brush.value?.[0] !== start || brush.value[1] !== end) brush.value = [start, end];
  };
  const onPointerDown = (event: PointerEvent) => {
    if (event.button !== 0) return;
    box.current?.setPointerCapture(event.pointerId);
    ends.current.isDragged = true;
    choose(barAt(event), barAt(event));
  };
  const onPointerMove = (event: PointerEvent) => {
    hovered.value = ends.current.isDragged ? null : barAt(event);
    if (ends.current.isDragged) choose(ends.current.anchor, barAt(event));
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const [{ anchor, head }, last] = [ends.current, totals.length - 1];
    const isFresh = brush.value === null;
    const moves: Record<string, number> = {
      ArrowLeft: isFresh ? last : head - 1,
      ArrowRight: isFresh ? 0 : head + 1,
      Home: 0,
      End: last,
    };
    const to = moves[event.key];
    if (to !== undefined) choose(within(event.shiftKey && !isFresh ? anchor : to), within(to));
    else if (event.key === "Escape") brush.value = null;
    else return;
    event.preventDefault();
    hovered.value = null;
  };

  const [span, bar, row] = [brush.value, hovered.value, opened.value];
  const peak = Math.max(0, ...totals);
  const caption =
    bar !== null
      ? `${spanText([from + bar * step, from + (bar + 1) * step])}: ${plural(totals[bar] ?? 0, "match", "matches")}`
      : span
        ? spanText(span)
        : peak > 0
          ? `up to ${countText(peak)} in ${step < 1000 ? `${step} ms` : durationText(step / 1000)}; grey is the input`
          : "grey is the input";
  return (
    <section class="timeline card" aria-label="Timeline">
      <div class="bar">
        <h2>
          Timeline{" "}
          <span class="muted" aria-live={bar === null ? "polite" : "off"}>
            {caption}
          </span>
        </h2>
        {span && (
          <button class="button small" onClick={() => (zoom.value = span)}>
            Zoom to it
          </button>
        )}
        {(span ?? zoom.value) && (
          <button class="button small" onClick={() => (zoom.value = brush.value = null)}>
            Whole run
          </button>
        )}
      </div>
      <div
        ref={box}
        class="plot"
        role="application"
        tabIndex={0}
        aria-label="Timeline. The arrow keys choose a time, Shift extends it, and Escape clears it."
        title="Drag to choose a time"
        onPointerDown={onPointerDown}
        onPointerMove={onPointerMove}
        onLostPointerCapture={() => (ends.current.isDragged = false)}
        onPointerLeave={() => (hovered.value = null)}
        onKeyDown={onKeyDown}
      >
        <svg width="100%" height={HEIGHT + AXIS} aria-hidden="true">
          {width > 0 && plot}
          {span && (
            <>
              <path
                class="veil"
                d={`M0 0H${xOf(span[0])}V${HEIGHT}H0zM${width} 0H${xOf(span[1])}V${HEIGHT}H${width}z`}
              />
              <rect
                class="brush"
                x={xOf(span[0])}
                y={1}
                width={xOf(span[1]) - xOf(span[0])}
                height={HEIGHT - 1}
              />
            </>
          )}
          {row && <path class="needle" d={`M${xOf(row.at)} 0V${HEIGHT}`} />}
        </svg>
      </div>
    </section>
  );
}
