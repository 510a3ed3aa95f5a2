// Short rules to begin from, one for each form of the language.

import type { ReadyRule } from "../api/types";

export const EXAMPLE = `# Change this, or pick a ready rule from the library.
rule fast
  each v
  when v(speed > 40 km/h) for 2 s
  emit top_kmh = max(v.speed) as km/h
`;

export const STARTER_HEADING = "Patterns";

const starter = (name: string, summary: string, text: string): ReadyRule => {
  return { name, heading: STARTER_HEADING, summary, text: `# ${summary}\n${text}\n` };
};

export const STARTERS = [
  starter(
    "standing",
    "A condition that lasts: a vehicle stands for half a minute.",
    "rule standing\n  each v\n  when v(speed < 1 km/h) for 30 s",
  ),
  starter(
    "sudden_stop",
    "A sequence: a vehicle loses 25 km/h within 2 seconds.",
    `rule sudden_stop
  each v
  when p: v() then v(speed < p.speed - 25 km/h) within 2 s
  emit lost_kmh = p.speed - v.speed as km/h`,
  ),
  starter(
    "silent",
    "An absence: a report, and then none for 30 seconds.",
    "rule silent\n  each v\n  when v() then no v() within 30 s",
  ),
  starter(
    "tailgating",
    "A partner: a vehicle is less than a second behind another.",
    `rule tailgating
  each a, b
  when a(sector(b) = front and ahead(b) < speed * 1 s) for 1 s
  emit gap = ahead(b)`,
  ),
  starter(
    "statement",
    "STEIM's notation: `;` is in series, `||` in parallel, and `+` a choice.",
    'rule statement\n  steim "VehicleV > 60 || (VehicleAcc > 2 + VehicleAcc < -3)"',
  ),
  starter(
    "together",
    "STeCEQL's notation: a complex event of two named agents.",
    `agent BusA
agent BusB

rule together
  when BusA(speed < 1 km/h) AND BusB(speed < 1 km/h)
  cooldown 1 min`,
  ),
];
