// The frame around every page.

import { useComputed, useSignal } from "@preact/signals";
import { useEffect, useMemo } from "preact/hooks";
import { lostSince } from "../api/client";
import { timeText } from "../format";
import { attempt, dismiss, notices, question } from "../state/notices";
import {
  chosenStream,
  go,
  may,
  me,
  type Page,
  page,
  signOut,
  streams,
  toggleTheme,
} from "../state/session";
import { Workspace } from "../state/workspace";
import { Dialog, IconButton, Prose } from "../ui/controls";
import { Icon } from "../ui/Icon";
import { Health } from "./Health";
import { Keys, useKeys } from "./Keys";
import { MapPage } from "./MapPage";
import { SignIn } from "./SignIn";
import { Streams } from "./Streams";
import { Users } from "./Users";

export function App() {
  return me.value ? <SignedIn /> : <SignIn />;
}

function SignedIn() {
  const name = useComputed(() => {
    const names = streams.value?.map((it) => it.name);
    return names && (names.find((it) => it === chosenStream.value) ?? names[0] ?? "");
  }).value;
  // So that a stream that is made later does not take this one's place.
  useEffect(() => {
    if (name) chosenStream.value = name;
  }, [name]);
  const space = useMemo(() => (name === undefined ? null : new Workspace(name)), [name]);
  useEffect(() => () => space?.close(), [space]);
  const showsKeys = useSignal(false);
  useKeys(space, () => (showsKeys.value = true));
  const shown = page.value === "users" && !may("administer") ? "map" : page.value;
  return (
    <div class="app">
      <TopBar space={space} shown={shown} showKeys={() => (showsKeys.value = true)} />
      <Loss />
      <main>
        {space && <MapPage key={name} space={space} isHidden={shown !== "map"} />}
        {space && shown === "streams" && <Streams space={space} />}
        {shown === "users" && <Users />}
      </main>
      {showsKeys.value && <Keys onClose={() => (showsKeys.value = false)} />}
      <Asking />
      <Notices />
    </div>
  );
}

function TopBar({
  space,
  shown,
  showKeys,
}: {
  space: Workspace | null;
  shown: Page;
  showKeys: () => void;
}) {
  const pages: [Page, string][] = [
    ["map", "Map"],
    ["streams", "Streams"],
  ];
  if (may("administer")) pages.push(["users", "Users"]);
  const afterDraft = (next: () => void) =>
    attempt(Promise.resolve(space?.discardDraft() ?? true).then((isGone) => isGone && next()));
  const choose = ({ currentTarget }: { currentTarget: HTMLSelectElement }) => {
    const { value } = currentTarget;
    currentTarget.value = space?.name ?? "";
    afterDraft(() => go("map", value));
  };
  return (
    <header class="top">
      <h1 class="brand">
        <img src="console.svg" alt="" /> <span>Wayside</span>
      </h1>
      {space?.stream.value && (
        <>
          <select aria-label="Stream" value={space.name} onChange={choose}>
            {streams.value?.map(({ name }) => (
              <option key={name} value={name}>
                {name}
              </option>
            ))}
          </select>
          <Health stream={space.stream.value} />
          <span class="muted clock" title="Every match up to this time has been found">
            {space.stream.value.health.seal !== null && timeText(space.stream.value.health.seal)}
          </span>
        </>
      )}
      <span class="spring" />
      <nav class="tabs" aria-label="Pages">
        {pages.map(([to, title]) => (
          <button aria-current={to === shown ? "page" : undefined} onClick={() => go(to)}>
            {title}
          </button>
        ))}
      </nav>
      <span class="wide-only">
        <IconButton icon="keys" label="Keyboard shortcuts" onClick={showKeys} />
      </span>
      <IconButton icon="theme" label="Switch between light and dark" onClick={toggleTheme} />
      <IconButton
        icon="leave"
        label={`Sign out ${me.value?.name ?? ""}`}
        onClick={() => afterDraft(signOut)}
      />
    </header>
  );
}

function Loss() {
  const since = lostSince.value;
  return (
    since && (
      <p class="loss" role="alert">
        <Icon name="warning" />
        <span>
          <b>Connection lost</b> at {timeText(since.toISOString())}. What you see is from before
          then. Trying again…
        </span>
      </p>
    )
  );
}

function Asking() {
  const asked = question.value;
  return (
    asked && (
      <Dialog title={asked.title} onClose={() => asked.answer(false)}>
        <p class="padded">
          <Prose text={asked.text} />
        </p>
        <footer class="bar">
          <span class="spring" />
          <button class="button" data-first onClick={() => asked.answer(false)}>
            Cancel
          </button>
          <button class="button danger" onClick={() => asked.answer(true)}>
            {asked.action}
          </button>
        </footer>
      </Dialog>
    )
  );
}

function Notices() {
  return (
    <div class="notices" role="status">
      {notices.value.map((it) => (
        <div key={it.text} class={it.isFault ? "floating bad" : "floating"}>
          <Icon name={it.isFault ? "warning" : "check"} />
          <span>
            <Prose text={it.text} />
          </span>
          <IconButton icon="close" label="Dismiss" onClick={() => dismiss(it)} />
        </div>
      ))}
    </div>
  );
}
