// Finds a vehicle by its id.

import { useSignal } from "@preact/signals";
import type { MapView } from "../../map/view";
import type { Workspace } from "../state/workspace";
import { Icon } from "../ui/Icon";

const SHOWN = 8;

export function Finder({ space, map }: { space: Workspace; map: MapView }) {
  const [search, row] = [useSignal(""), useSignal(0)];
  const wanted = search.value.trim().toLowerCase();
  const ids = wanted ? [...(space.fleet.seen.value?.keys() ?? [])] : [];
  const found = ids
    .filter((it) => it.toLowerCase().includes(wanted))
    .sort((a, b) => a.length - b.length)
    .slice(0, SHOWN);
  const choose = (id: string | undefined) => {
    if (id === undefined) return;
    search.value = "";
    space.select(id);
    const position = space.fleet.seen.value?.get(id)?.mover?.position;
    if (position) map.closeIn(position);
    space.isFollowing.value = true;
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "Enter") choose(found[row.value]);
    else if (event.key === "ArrowDown") row.value = Math.min(row.value + 1, found.length - 1);
    else if (event.key === "ArrowUp") row.value = Math.max(row.value - 1, 0);
    else if (event.key === "Escape" && wanted) search.value = "";
    else return;
    event.preventDefault();
  };
  return (
    <div class="floating finder">
      <Icon name="search" />
      <input
        id="finder"
        role="combobox"
        placeholder="Find a vehicle"
        aria-label="Find a vehicle"
        aria-expanded={Boolean(wanted)}
        aria-controls="found"
        aria-activedescendant={found.length > 0 ? `found-${row.value}` : undefined}
        autocomplete="off"
        value={search.value}
        onInput={(event) => ([search.value, row.value] = [event.currentTarget.value, 0])}
        onKeyDown={onKeyDown}
        onBlur={() => (search.value = "")}
      />
      <ul
        id="found"
        class="floating"
        role="listbox"
        hidden={!wanted}
        onMouseDown={(event) => event.preventDefault()}
      >
        {found.map((id, index) => (
          <li
            id={`found-${index}`}
            class="clipped"
            role="option"
            aria-selected={index === row.value}
            onClick={() => choose(id)}
          >
            {id}
          </li>
        ))}
        {found.length === 0 && <li class="muted">No id has that</li>}
      </ul>
    </div>
  );
}
