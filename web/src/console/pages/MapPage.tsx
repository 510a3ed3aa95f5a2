// The map, with rules on one side of it and what they found on the other.

import { Editor } from "../editor/Editor";
import { Files } from "../editor/Files";
import { Library } from "../editor/Library";
import { Alerts } from "../panels/Alerts";
import { EvidencePanel } from "../panels/EvidencePanel";
import { Inspector } from "../panels/Inspector";
import { SubscriptionList } from "../panels/SubscriptionList";
import { VehiclePanel } from "../panels/VehiclePanel";
import { Stage } from "../stage/Stage";
import type { Workspace } from "../state/workspace";

export function MapPage({ space, isHidden }: { space: Workspace; isHidden: boolean }) {
  const [draft, evidence, vehicle] = [space.draft.value, space.evidence.value, space.vehicle.value];
  const hasDetail = evidence !== null || vehicle !== null;
  return (
    <div
      class="workspace"
      hidden={isHidden}
      data-side={space.side.value}
      data-editing={draft !== null}
      data-detail={hasDetail}
    >
      <div class="left">
        {draft ? (
          <Editor key={draft} space={space} draft={draft} />
        ) : (
          <SubscriptionList space={space} />
        )}
      </div>
      <Stage space={space} />
      <div class="right">
        <Alerts space={space} isHidden={hasDetail} />
        {evidence && <EvidencePanel space={space} evidence={evidence} />}
        {vehicle !== null && <VehiclePanel space={space} id={vehicle} />}
      </div>
      <nav class="tabs sides" aria-label="Panels">
        {(["rules", "alerts"] as const).map((side) => (
          <button
            aria-current={space.side.value === side}
            onClick={() => (space.side.value = side)}
          >
            {side === "rules" ? "Rules" : "Alerts"}
          </button>
        ))}
      </nav>
      {space.dialog.value === "library" && <Library space={space} />}
      {space.dialog.value === "files" && <Files space={space} />}
      {space.inspected.value && <Inspector space={space} subscription={space.inspected.value} />}
    </div>
  );
}
