// Line drawings on a 16 by 16 grid.

const PATHS = {
  back: "M10 3 5 8l5 5",
  box: "M2.5 2.5h11v11h-11zM2.5 8h11M8 2.5v11",
  check: "m3 8.5 3.2 3.2L13 4.5",
  circle: "M8 2.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11zM8 8h.01",
  close: "m4 4 8 8M12 4l-8 8",
  copy: "M5.5 5.5h8v8h-8zM10.5 3.5v-1h-8v8h1",
  down: "m3.5 6 4.5 4.5L12.5 6",
  download: "M8 2.5v8M4.5 7 8 10.5 11.5 7M3 13.5h10",
  edit: "m10.5 2.5 3 3-7.5 7.5-3.5.5.5-3.5zM9 4l3 3",
  file: "M3.5 2h5.5l3.5 3.5V14h-9zM9 2v3.5h3.5",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  follow: "M8 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM8 1.5V5M8 11v3.5M1.5 8H5M11 8h3.5",
  keys: "M1.5 4h13v8h-13zM4 6.5h.01M6.7 6.5h.01M9.3 6.5h.01M12 6.5h.01M5 9.5h6",
  layers: "M8 2 2 5.5 8 9l6-3.5zM2 8.2l6 3.5 6-3.5M2 10.9l6 3.5 6-3.5",
  leave: "M6.5 2.5H3v11h3.5M10.5 5l3 3-3 3M6.5 8h7",
  library: "M2.5 2.5H7V7H2.5zM9 2.5h4.5V7H9zM2.5 9H7v4.5H2.5zM9 9h4.5v4.5H9z",
  minus: "M3 8h10",
  net: "M3.5 6a2 2 0 1 0 0 4 2 2 0 0 0 0-4zM5.5 8H8M8 4.5v7M8 8h2.5M12.5 6a2 2 0 1 0 0 4 2 2 0 0 0 0-4z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  play: "M4.5 3v10l8.5-5z",
  plus: "M8 3v10M3 8h10",
  polygon: "m8 2 6 4.5-2.5 7h-7L2 6.5z",
  replay: "M2.5 8a5.5 5.5 0 1 0 1.7-4M2.5 2v3h3M8 5.2V8l2 1.5",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.5 10.5l3 3",
  theme: "M13.5 9.5A5.8 5.8 0 0 1 6.5 2.5a5.8 5.8 0 1 0 7 7z",
  trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9",
  up: "M3.5 10 8 5.5l4.5 4.5",
  upload: "M8 10.5v-8M4.5 6 8 2.5 11.5 6M3 13.5h10",
  warning: "M8 2.2 1.7 13.3h12.6zM8 6.5v3M8 11.5h.01",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
