// The server's replies. `/openapi.json` describes every field.

import type { Cell, Grid, Location, Place, Zone } from "../../map/scene";

/** A date, a time of day, or a number of seconds. */
export type Time = string | number;
export type TimeForm = "calendar" | "clock" | "seconds";
export type Role = "administer" | "send" | "subscribe";

export interface User {
  name: string;
  roles: Role[];
  streams: string[];
  token?: string;
}

export interface StreamSettings {
  clock: "live" | "recorded";
  lateness: string;
  outage_after: string;
}

export interface Stream {
  name: string;
  settings: StreamSettings;
  health: {
    state: "empty" | "ok" | "catching_up" | "silent" | "failing";
    fault: string | null;
    last_arrival: string | null;
    seal: Time | null;
    newest: Time | null;
    waiting: number;
  };
  form: { time: TimeForm; place: Place | "nowhere" } | null;
  columns: string[];
}

export interface Vehicle {
  id: string;
  kind: string | null;
  time: Time;
  location: Location;
  speed: number | null;
  heading: number | null;
  accel: number | null;
  length: number | null;
  width: number | null;
}

export interface Neighbours {
  sectors: { sector: string; ahead: [number, number]; aside: [number, number] }[];
  neighbours: { id: string; distance: number; ttc: number | null; sector: string | null }[];
}

export interface Subscription {
  number: number;
  name: string;
  version: number;
  rules: number;
  state: "active" | "paused" | "stopped";
  reason?: string;
  text?: string;
}

export interface Counts {
  every: number;
  subscriptions: { number: number; total: number; windows: { start: Time; count: number }[] }[];
  next: number;
}

export type Value = string | number | boolean | null;

export interface Match {
  id: string;
  rule: string;
  start: Time;
  end: Time;
  at: Time;
  subjects: Record<string, string>;
  location: Location;
  values: Record<string, Value>;
}

export interface Envelope {
  cursor: number;
  edge?: string;
  stream: string;
  subscription: string;
  number: number;
  version: number;
  match: Match;
}

export interface EvidenceEvent {
  id: string;
  time: Time;
  start?: Time;
  kind?: string;
  lon?: number;
  lat?: number;
  x?: number;
  y?: number;
  cells?: Cell[];
  speed?: number;
  heading?: number;
  accel?: number;
  length?: number;
  width?: number;
  fields: Record<string, string>;
}

export interface RulesMap {
  zones: Zone[];
  grid: Grid | null;
  left_out: number;
}

/** In bytes of UTF-8. */
export interface Span {
  start: number;
  end: number;
}

export interface Diagnostic {
  is_error: boolean;
  message: string;
  line: number;
  span: Span;
  advice: { text: string; span?: Span; replacement?: string }[];
}

/** What the server adds when rules are stored or backtested, such as a column that no event has. */
export interface Warning {
  message: string;
  line: number;
}

export interface Checked {
  compiles: boolean;
  diagnostics: Diagnostic[];
  rules: string[];
  map: RulesMap | null;
}

export interface ReadyRule {
  name: string;
  heading: string;
  summary: string;
  text: string;
}

export interface Word {
  kind: "keyword" | "relation" | "function" | "attribute" | "value" | "unit" | "setting" | "steim";
  word: string;
  usage?: string;
}

export interface Upload {
  name: string;
  bytes: number;
  sha256: string;
}
