// A zone that is being drawn, and the declaration that it becomes.

import { signal } from "@preact/signals";
import type { Pen } from "../../map/pen";
import type { Cell, Position, Zone } from "../../map/scene";
import type { MapView } from "../../map/view";
import type { Tool, Workspace } from "../state/workspace";

/** A click this near the first corner closes the ring, and one this near the last is a double. */
const NEAR_PIXELS = 9;

export class Sketch {
  readonly points = signal<readonly Position[]>([]);
  /** Where the mouse is. With the keyboard, the middle of the map serves. */
  pointer: Position | null = null;

  constructor(
    private readonly space: Workspace,
    private readonly map: MapView,
    readonly tool: Tool,
  ) {}

  isEnough(): boolean {
    return this.points.value.length >= (this.tool === "polygon" ? 3 : 2);
  }

  add(position: Position): void {
    const points = this.points.value;
    const pixel = ([x, y]: Position) => this.map.leaflet.project([y, x]);
    const isAt = (it?: Position) => it && pixel(it).distanceTo(pixel(position)) < NEAR_PIXELS;
    const isRepeat = this.tool !== "box" && (isAt(points[0]) || isAt(points.at(-1)));
    if (!isRepeat) this.points.value = [...points, position];
    if (isRepeat || this.tool !== "polygon") this.finish();
    this.map.redraw();
  }

  undo(): void {
    this.points.value = this.points.value.slice(0, -1);
    this.map.redraw();
  }

  finish(): void {
    const [first, second] = this.points.value;
    if (!this.isEnough() || !first || !second) return;
    const draft = this.space.write();
    const name = draft.freeName("zone");
    const [text, shape] = this.shape(first, second);
    const rule =
      this.tool === "box"
        ? `in_${name}\n  each v\n  when v(in`
        : `enters_${name}\n  each v\n  when v(enters`;
    draft.declare(`region ${name} = ${text}`, `rule ${rule} ${name})\n`, { name, ...shape });
    this.space.tool.value = null;
    setTimeout(() => document.querySelector<HTMLElement>(".editor [contenteditable]")?.focus());
  }

  private shape(first: Position, second: Position): [string, Omit<Zone, "name">] {
    const spell = ([x, y]: Position) => {
      const isRound = this.map.place === "degrees";
      return [isRound ? x - Math.round(x / 360) * 360 : x, y].map((it) =>
        Number(it.toFixed(isRound ? 6 : 1)),
      );
    };
    if (this.tool === "circle") {
      const buffer = Number(this.map.distance(first, second).toPrecision(3));
      return [`circle((${spell(first).join(", ")}), ${buffer} m)`, { points: [first], buffer }];
    }
    if (this.tool === "box")
      return [
        `box(${block(first, second)
          .map((it) => `(${it.join(", ")})`)
          .join(", ")})`,
        {},
      ];
    const ring = [...this.points.value, first];
    return [
      `wkt("POLYGON((${ring.map((it) => spell(it).join(" ")).join(", ")}))")`,
      { polygons: [[ring]] },
    ];
  }

  draw(pen: Pen): void {
    const [points, next] = [this.points.peek(), this.pointer ?? this.map.centre()];
    const [first = next] = points;
    const [x, y] = [pen.x(next[0]), pen.y(next[1])];
    pen.context.beginPath();
    if (this.tool === "polygon") {
      pen.trace([...points, next], true);
    } else if (this.tool === "circle") {
      pen.circle(
        pen.x(first[0]),
        pen.y(first[1]),
        this.map.distance(first, next) * pen.pixelsPerMetre,
      );
    } else {
      const [[top, left], [bottom, right]] = block(first, next);
      pen.trace(
        [
          [left, -top],
          [right + 1, -top],
          [right + 1, -bottom - 1],
          [left, -bottom - 1],
        ],
        true,
      );
    }
    pen.fill("accent", 0.12, "evenodd");
    pen.stroke("accent", 2);
    for (const it of points) {
      pen.circle(pen.x(it[0]), pen.y(it[1]), 4.5);
      pen.fill("panel");
      pen.stroke("accent", 2);
    }
    if (this.tool === "circle" && points.length > 0)
      pen.tag(`${Math.round(this.map.distance(first, next))} m`, x, y - 22, "accent");
    if (this.pointer) return;
    pen.context.beginPath();
    pen.context.rect(x - 10, y - 1, 20, 2);
    pen.context.rect(x - 1, y - 10, 2, 20);
    pen.fill("text");
  }
}

/** The north-west and south-east cells of the block that holds two places on a map of cells. */
function block(a: Position, b: Position): [Cell, Cell] {
  const corner = (pick: typeof Math.min): Cell => [
    Math.floor(pick(-a[1], -b[1])),
    Math.floor(pick(a[0], b[0])),
  ];
  return [corner(Math.min), corner(Math.max)];
}
