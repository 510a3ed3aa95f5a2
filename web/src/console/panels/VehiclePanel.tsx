// One vehicle: its latest report, its 14 sectors, its neighbours and its alerts.

import { series } from "../../map/scene";
import type { Neighbours } from "../api/types";
import { locationText, measureText, speedText, timeText } from "../format";
import type { Workspace } from "../state/workspace";
import { Badge, Empty, Facts, IconButton, Table, useFocus } from "../ui/controls";
import { MatchRow } from "./MatchRow";

const SHOWN_NEIGHBOURS = 8;

/** The sectors as the driver has them, with ahead at the top. The dot is the vehicle. */
const PLAN = [
  ["far_front_left", "far_ahead", "far_front_right"],
  ["left_front", "front", "right_front"],
  ["left", ".", "right"],
  ["left_rear", "back", "right_rear"],
  ["far_back_left", "far_behind", "far_back_right"],
].flat();

const spoken = (sector: string | null) => sector?.replaceAll("_", " ") ?? "–";

export function VehiclePanel({ space, id }: { space: Workspace; id: string }) {
  const panel = useFocus<HTMLElement>(() => "[role=application]");
  const [seen, around] = [space.fleet.seen.value?.get(id), space.neighbours.value];
  const alerts = (space.base.alerts.value ?? []).filter(
    (it) => space.owns(it) && Object.values(it.match.subjects).includes(id),
  );
  const vehicle = seen?.vehicle;
  return (
    <section class="panel" aria-label="Vehicle" tabIndex={-1} ref={panel}>
      <header class="bar">
        <IconButton icon="back" label="Back to the alerts" onClick={() => space.open(null)} />
        <h2>
          {id} <span class="muted">{vehicle?.kind}</span>
        </h2>
        {seen?.isSilent && <Badge tone="warn">Silent</Badge>}
        <IconButton
          icon="follow"
          label="Keep it in the middle of the map"
          isPressed={space.isFollowing.value}
          onClick={() => (space.isFollowing.value = !space.isFollowing.value)}
        />
      </header>
      <div class="scrolls">
        {vehicle ? (
          <Facts
            facts={[
              ["Speed", speedText(vehicle.speed)],
              ["Heading", measureText(vehicle.heading, "°", 0)],
              ["Acceleration", measureText(vehicle.accel, " m/s²")],
              ["Last report", timeText(vehicle.time)],
              ["Location", locationText(vehicle.location)],
            ]}
          />
        ) : (
          <Empty title="The stream does not remember it" />
        )}
        {vehicle && around && (
          <Around space={space} around={around} hasHeading={vehicle.heading !== null} />
        )}
        {alerts.length > 0 && <h3 class="label">Among the latest alerts</h3>}
        <ul class="rows">
          {alerts.slice(0, 10).map((it) => (
            <MatchRow
              key={it.cursor}
              match={it.match}
              colour={series(it.number)}
              onClick={() => space.open(it)}
            />
          ))}
        </ul>
      </div>
    </section>
  );
}

function Around({
  space,
  around: { neighbours },
  hasHeading,
}: {
  space: Workspace;
  around: Neighbours;
  hasHeading: boolean;
}) {
  const sector = (name: string) => {
    if (name === ".") {
      return (
        <svg viewBox="0 0 16 30" aria-hidden="true">
          <rect width="16" height="30" rx="5" />
          <rect class="glass" x="2.5" y="7" width="11" height="5" rx="1.5" />
        </svg>
      );
    }
    const [nearest, ...others] = neighbours.filter((it) => it.sector === name);
    return (
      <div data-taken={Boolean(nearest)}>
        <span>{spoken(name)}</span>
        <b class="clipped">
          {nearest?.id} {others.length > 0 && `+${others.length}`}
        </b>
      </div>
    );
  };
  return (
    <>
      <h3 class="label">Sectors</h3>
      {hasHeading ? (
        <div class="sectors">{PLAN.map(sector)}</div>
      ) : (
        <p class="padded muted">It has no heading yet, and so no sectors.</p>
      )}
      <h3 class="label">Nearest neighbours</h3>
      {neighbours.length === 0 ? (
        <p class="padded muted">No other has reported from nearby.</p>
      ) : (
        <Table heads={["Agent", "Sector", "Distance", "TTC"]}>
          {neighbours.slice(0, SHOWN_NEIGHBOURS).map((it) => (
            <tr key={it.id}>
              <td>
                <button class="link" onClick={() => space.select(it.id)}>
                  {it.id}
                </button>
              </td>
              <td class="muted">{spoken(it.sector)}</td>
              <td>{measureText(it.distance, " m", 0)}</td>
              <td>{measureText(it.ttc, " s")}</td>
            </tr>
          ))}
        </Table>
      )}
    </>
  );
}
