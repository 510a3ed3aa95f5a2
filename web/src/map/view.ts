// A map: Leaflet pans, zooms and fetches tiles, and all else is drawn on two canvases above it.
//
//     const map = new MapView(element, "degrees");
//     map.show({ zones, marks, tracks });
//     map.fit(marks.map((it) => it.position));
//     map.onPick = ({ mark }) => ...

import * as L from "leaflet";
import { drawGround } from "./ground";
import "./map.css";
import { Palette, Pen, type View } from "./pen";
import {
  type Mark,
  type Mover,
  type Place,
  poseOf,
  type Position,
  type Scene,
  UNIT_GRID,
} from "./scene";
import { drawTraffic } from "./traffic";

export interface Tiles {
  url: string;
  attribution: string;
}

/** Where the pointer is, and the nearest thing that is under it. */
export interface Pick {
  position: Position;
  mover?: Mover;
  mark?: Mark;
}

/** The least and greatest zoom, and the greatest that fitting goes to. */
const ZOOMS = { degrees: [1, 23, 19], metres: [-16, 6, 2.5], cells: [-16, 7, 5] } as const;
const PICK_PIXELS = 14;

const toLeaflet = ([x, y]: Position) => L.latLng(y, x);
const fromLeaflet = ({ lat, lng }: L.LatLng): Position => [lng, lat];

export class MapView {
  onPick: (pick: Pick) => void = () => undefined;
  onHover: (pick: Pick) => void = () => undefined;
  /** Drawn beneath and above the traffic, in every frame. */
  underlay: ((pen: Pen, now: number) => void) | null = null;
  overlay: ((pen: Pen, now: number) => void) | null = null;
  /** Gives a place to keep in the middle, in every frame. */
  anchor: ((now: number) => Position | null) | null = null;
  readonly leaflet: L.Map;

  private scene: Scene = {
    basemap: [],
    zones: [],
    grid: null,
    tracks: [],
    marks: [],
    movers: [],
    showsIds: false,
  };
  private readonly ground: HTMLCanvasElement;
  private readonly traffic: HTMLCanvasElement;
  private readonly palette: Palette;
  private readonly cleanUps: (() => void)[] = [];
  private readonly hasTiles: boolean;
  private lastPen: Pen | null = null;
  private isGroundStale = true;
  private frame = 0;

  constructor(
    private readonly container: HTMLElement,
    readonly place: Place,
    tiles?: Tiles | null,
  ) {
    const [minZoom, maxZoom, closest] = ZOOMS[place];
    this.leaflet = L.map(container, {
      crs: place === "degrees" ? L.CRS.EPSG3857 : L.CRS.Simple,
      center: [0, 0],
      zoom: place === "degrees" ? 2 : closest - 1,
      minZoom,
      maxZoom,
      // The canvases are drawn anew at each step of a zoom, and are never stretched.
      zoomAnimation: false,
      zoomSnap: 0,
      wheelDebounceTime: 8,
      wheelPxPerZoomLevel: 70,
      zoomControl: false,
      attributionControl: false,
      trackResize: false,
    });
    this.ground = L.DomUtil.create("canvas", "map-canvas", container);
    this.traffic = L.DomUtil.create("canvas", "map-canvas", container);
    this.palette = new Palette(this.ground);
    this.hasTiles = place === "degrees" && Boolean(tiles);
    if (tiles && this.hasTiles) {
      L.tileLayer(tiles.url, { maxNativeZoom: 19, maxZoom }).addTo(this.leaflet);
      L.DomUtil.create("div", "map-credit", container).textContent = tiles.attribution;
    }
    this.listen();
  }

  private listen() {
    this.leaflet.on("move zoom", () => this.redraw(true));
    this.leaflet.on("click", (event) => this.onPick(this.pick(event)));
    this.leaflet.on("mousemove", (event) => {
      const pick = this.pick(event);
      this.container.classList.toggle("over-something", Boolean(pick.mover ?? pick.mark));
      this.onHover(pick);
    });
    const resized = new ResizeObserver(() => {
      this.leaflet.invalidateSize({ animate: false });
      // At once, or a stretched picture would show for a frame.
      this.isGroundStale = true;
      this.draw(performance.now());
    });
    resized.observe(this.container);
    const recolour = () => {
      this.palette.forget();
      this.redraw(true);
    };
    const [scheme, theme] = [
      matchMedia("(prefers-color-scheme: dark)"),
      new MutationObserver(recolour),
    ];
    scheme.addEventListener("change", recolour);
    theme.observe(document.documentElement, { attributeFilter: ["data-theme"] });
    this.cleanUps.push(() => {
      resized.disconnect();
      theme.disconnect();
      scheme.removeEventListener("change", recolour);
    });
  }

  /** Replaces the parts that are given. */
  show(parts: Partial<Scene>): void {
    this.scene = { ...this.scene, ...parts };
    this.redraw("basemap" in parts || "zones" in parts || "grid" in parts);
  }

  redraw(withGround = false): void {
    this.isGroundStale ||= withGround;
    this.frame ||= requestAnimationFrame((now) => {
      this.frame = 0;
      this.draw(now);
    });
  }

  /** Shows all of `positions`, the short way round the Earth. */
  fit(positions: readonly Position[], padding = 40): void {
    const [first] = positions;
    if (!first) return;
    const beside = (x: number) =>
      this.place === "degrees" ? x + Math.round((first[0] - x) / 360) * 360 : x;
    const bounds = L.latLngBounds(positions.map(([x, y]) => toLeaflet([beside(x), y])));
    this.leaflet.invalidateSize({ animate: false });
    const size = this.leaflet.getSize();
    const margin = Math.min(padding, size.x / 5, size.y / 5);
    const maxZoom = ZOOMS[this.place][2];
    this.leaflet.fitBounds(bounds, { padding: [margin, margin], maxZoom, animate: false });
  }

  centre(): Position {
    return fromLeaflet(this.leaflet.getCenter());
  }

  moveTo(position: Position, zoom = this.leaflet.getZoom()): void {
    this.leaflet.setView(toLeaflet(position), zoom, { animate: false });
  }

  /** Goes near enough to see single vehicles, unless it is nearer already. */
  closeIn(position: Position): void {
    this.moveTo(position, Math.max(this.leaflet.getZoom(), ZOOMS[this.place][2] - 0.5));
  }

  zoomBy(steps: number): void {
    const [least, most] = ZOOMS[this.place];
    const zoom = Math.max(least, Math.min(most, this.leaflet.getZoom() + steps));
    const animate = !matchMedia("(prefers-reduced-motion: reduce)").matches;
    this.leaflet.flyTo(this.leaflet.getCenter(), zoom, { duration: 0.2, animate });
  }

  /** In metres, near enough for drawing. */
  distance(from: Position, to: Position): number {
    return this.leaflet.distance(toLeaflet(from), toLeaflet(to));
  }

  destroy(): void {
    this.cleanUps.forEach((it) => it());
    this.leaflet.remove();
    cancelAnimationFrame(this.frame);
    // Any later call of `redraw` takes a frame to be under way.
    this.frame = -1;
    this.container.replaceChildren();
  }

  private pick({ latlng, containerPoint }: L.LeafletMouseEvent): Pick {
    const [pen, now, position] = [this.lastPen, performance.now(), fromLeaflet(latlng)];
    if (!pen) return { position };
    let best: Pick = { position };
    let least = PICK_PIXELS;
    const consider = ([x, y]: Position, found: Omit<Pick, "position">) => {
      const pixels = Math.hypot(pen.x(x) - containerPoint.x, pen.y(y) - containerPoint.y);
      if (pixels < least) [least, best] = [pixels, { position, ...found }];
    };
    for (const mover of this.scene.movers) consider(poseOf(mover, now)[0], { mover });
    for (const mark of this.scene.marks) consider(mark.position, { mark });
    return best;
  }

  private draw(now: number) {
    const { x: width, y: height } = this.leaflet.getSize();
    if (width === 0 || height === 0) return;
    const anchor = this.anchor?.(now);
    if (anchor) {
      const offset = this.leaflet
        .latLngToContainerPoint(toLeaflet(anchor))
        .subtract([width / 2, height / 2]);
      if (Math.hypot(offset.x, offset.y) >= 1) this.leaflet.panBy(offset, { animate: false });
    }
    const at = (x: number, y: number) => fromLeaflet(this.leaflet.containerPointToLatLng([x, y]));
    const [centre, zoom] = [at(width / 2, height / 2), this.leaflet.getZoom()];
    const view: View = { place: this.place, centre, zoom, width, height };
    const ground = this.isGroundStale ? this.begin(this.ground, view) : null;
    if (ground) {
      const grid = this.place === "cells" ? UNIT_GRID : this.scene.grid;
      const isBare = !this.hasTiles && this.scene.basemap.length === 0;
      drawGround(ground, { ...this.scene, grid }, [at(0, 0), at(width, height)], isBare);
      this.isGroundStale = false;
    }
    const pen = (this.lastPen = this.begin(this.traffic, view));
    if (!pen) return;
    if (drawTraffic(pen, this.scene, now, () => this.underlay?.(pen, now))) this.redraw();
    this.overlay?.(pen, now);
  }

  private begin(canvas: HTMLCanvasElement, view: View): Pen | null {
    const [context, ratio] = [canvas.getContext("2d"), Math.min(devicePixelRatio, 2)];
    if (!context) return null;
    const [width, height] = [Math.round(view.width * ratio), Math.round(view.height * ratio)];
    if (canvas.width !== width || canvas.height !== height)
      Object.assign(canvas, { width, height });
    context.setTransform(ratio, 0, 0, ratio, 0, 0);
    context.clearRect(0, 0, view.width, view.height);
    context.lineCap = context.lineJoin = "round";
    context.textAlign = "center";
    context.textBaseline = "middle";
    return new Pen(context, view, this.palette);
  }
}
