// The keyboard's shortcuts, and the dialog that lists them.

import { useEffect } from "preact/hooks";
import { attempt } from "../state/notices";
import { page } from "../state/session";
import type { Workspace } from "../state/workspace";
import { Dialog, Table } from "../ui/controls";

const find = (selector: string) => document.querySelector<HTMLElement>(selector);

const SHORTCUTS: [key: string, meaning: string, act: (space: Workspace) => unknown][] = [
  ["n", "Write a new rule", (it) => it.maySubscribe && it.write()],
  ["l", "Open the library", (it) => it.maySubscribe && (it.dialog.value = "library")],
  ["z", "Draw a zone", () => find("#tools button")?.click()],
  ["/", "Find a vehicle", () => find("#finder")?.focus()],
  ["f", "Fit everything on the map", () => find("#zoom button:last-child")?.click()],
  ["j", "Open the next alert", (it) => it.step(1)],
  ["k", "Open the alert before", (it) => it.step(-1)],
];

const OTHERS = [
  ["Esc", "Go back"],
  ["Ctrl+Enter", "Activate the draft"],
  ["Ctrl+Shift+Enter", "Backtest the draft"],
  ["Ctrl+Space", "Complete a word"],
  ["Arrows, + and -", "Move and zoom the map"],
  ["Space, then Enter", "While drawing, put a point at the cross, and finish"],
];

function goBack(space: Workspace) {
  if (space.tool.value) space.tool.value = null;
  else if (space.evidence.value ?? space.vehicle.value) space.open(null);
  else if (space.draft.value) attempt(space.discardDraft());
  else if (space.focused()) space.focus();
  else find("#finder")?.blur();
}

export function useKeys(space: Workspace | null, showKeys: () => void): void {
  useEffect(() => {
    if (!space) return;
    const stop = new AbortController();
    const onKey = (event: KeyboardEvent) => {
      const { key, target } = event;
      if (
        event.defaultPrevented ||
        event.ctrlKey ||
        event.metaKey ||
        event.altKey ||
        find("dialog")
      )
        return;
      const fields = "input:not([type=range], [type=checkbox]), select, [contenteditable]";
      if (key !== "Escape" && target instanceof Element && target.closest(fields)) return;
      const shortcut = key === "Escape" ? goBack : SHORTCUTS.find((it) => it[0] === key)?.[2];
      if (key === "?") showKeys();
      else if (shortcut && page.value === "map") shortcut(space);
      else return;
      event.preventDefault();
    };
    addEventListener("keydown", onKey, stop);
    addEventListener(
      "beforeunload",
      (event) => space.draft.value?.isDirty.value && event.preventDefault(),
      stop,
    );
    return () => stop.abort();
  }, [space]);
}

export function Keys({ onClose }: { onClose: () => void }) {
  return (
    <Dialog title="Keyboard shortcuts" onClose={onClose}>
      <Table heads={["Key", "Does"]}>
        {[...SHORTCUTS, ...OTHERS].map(([key, meaning]) => (
          <tr>
            <td>
              <kbd>{key}</kbd>
            </td>
            <td>{meaning}</td>
          </tr>
        ))}
      </Table>
    </Dialog>
  );
}
