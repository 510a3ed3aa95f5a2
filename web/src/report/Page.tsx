// The whole page.

import { useSignal } from "@preact/signals";
import { render } from "preact";
import { plural } from "../console/format";
import { Dialog, IconButton } from "../console/ui/controls";
import { Icon } from "../console/ui/Icon";
import { Source, Summary } from "./About";
import { Atlas } from "./Atlas";
import { Counts } from "./Counts";
import { facts, total } from "./data";
import { Matches } from "./Matches";
import { spanText, ZONE } from "./time";
import { Timeline } from "./Timeline";

const baseName = (path: string) => path.split(/[/\\]/).findLast(Boolean) ?? path;
const [input = "-", ...others] = facts.inputs;
const title = `${baseName(facts.rules_file)} on ${input === "-" ? "a stream" : baseName(input)}${others.length > 0 ? " and more" : ""}`;

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme
    ? dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

function Page() {
  const dialog = useSignal<"summary" | "source" | null>(null);
  const close = () => (dialog.value = null);
  const { events, span, warnings, place } = facts;
  return (
    <>
      <header class="top">
        <div>
          <h1>{title}</h1>
          <p class="muted">
            <b>{plural(total, "match", "matches")}</b> in {plural(events, "event")}
            {span && `, ${spanText(span, true)}${ZONE}`}
          </p>
        </div>
        <nav>
          {warnings.length > 0 && (
            <button class="button warned" onClick={() => (dialog.value = "summary")}>
              <Icon name="warning" />
              {plural(warnings.length, "warning")}
            </button>
          )}
          <button class="button" onClick={() => (dialog.value = "summary")}>
            Summary
          </button>
          <button class="button" onClick={() => (dialog.value = "source")}>
            Rules’ text
          </button>
          <IconButton icon="theme" label="Switch between light and dark" onClick={switchTheme} />
        </nav>
      </header>
      <main class={place ? "" : "placeless"}>
        {place && <Atlas place={place} />}
        {span && <Timeline />}
        <div class="side">
          <Counts />
          <Matches />
        </div>
      </main>
      {dialog.value === "summary" && (
        <Dialog title="Summary of the run" onClose={close}>
          <Summary />
        </Dialog>
      )}
      {dialog.value === "source" && (
        <Dialog title={facts.rules_file} onClose={close}>
          <Source />
        </Dialog>
      )}
    </>
  );
}

export function showPage(): void {
  document.title = `${title} · Wayside`;
  render(
    <Page />,
    document.body.appendChild(Object.assign(document.createElement("div"), { className: "page" })),
  );
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    document.querySelector("input")?.focus();
  });
}
