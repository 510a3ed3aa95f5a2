// The ready rules, as a gallery.

import { useSignal } from "@preact/signals";
import type { ReadyRule } from "../api/types";
import type { Workspace } from "../state/workspace";
import { Dialog, Empty, Fault, Prose, useLoaded } from "../ui/controls";
import { Listing } from "./Code";
import { loadVocabulary } from "./language";
import { STARTER_HEADING, STARTERS } from "./starters";

const titleOf = ({ name }: ReadyRule) =>
  name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

/** The comment that a rule begins with is shown as prose. */
function Preview({ rule }: { rule: ReadyRule }) {
  const opening = /^(#.*\n)*/.exec(rule.text)?.[0] ?? "";
  const needs = opening
    .split("\n")
    .slice(1)
    .map((it) => it.slice(2));
  return (
    <>
      <header>
        <h3>{titleOf(rule)}</h3>
        <p>
          <Prose text={rule.summary} />
        </p>
        <p class="muted">{needs.join(" ")}</p>
      </header>
      <Listing text={rule.text.slice(opening.length).trimStart()} />
    </>
  );
}

export function Library({ space }: { space: Workspace }) {
  const { value, fault } = useLoaded(loadVocabulary, []);
  const [search, picked] = [useSignal(""), useSignal<ReadyRule | null>(null)];
  const wanted = search.value.toLowerCase().trim();
  const rules = (value ? [...value.library, ...STARTERS] : []).filter((it) =>
    `${it.name} ${titleOf(it)} ${it.summary} ${it.heading}`.toLowerCase().includes(wanted),
  );
  const chosen = rules.find((it) => it === picked.value) ?? rules[0];
  const close = () => (space.dialog.value = null);
  const add = (text: string) => {
    close();
    space.write().append(text);
  };
  const use = (it: ReadyRule) =>
    add(it.heading === STARTER_HEADING ? it.text : `# ${it.summary}\nuse ${it.name}\n`);
  return (
    <Dialog title="Rule library" onClose={close} isWide>
      <div class="library">
        <div class="gallery">
          <input
            type="search"
            placeholder="Search the library"
            aria-label="Search the library"
            onInput={(event) => (search.value = event.currentTarget.value)}
          />
          <Fault text={fault} />
          {value && !chosen && <Empty title="No rule has those words" />}
          {[...new Set(rules.map((it) => it.heading))].map((heading) => (
            <section key={heading}>
              <h3 class="label">{heading}</h3>
              <div class="cards">
                {rules
                  .filter((it) => it.heading === heading)
                  .map((it) => (
                    <button
                      key={it.name}
                      aria-pressed={it === chosen}
                      onClick={() => (picked.value = it)}
                      onDblClick={() => use(it)}
                    >
                      <b>{titleOf(it)}</b>
                      <span class="muted">
                        <Prose text={it.summary} />
                      </span>
                    </button>
                  ))}
              </div>
            </section>
          ))}
        </div>
        {chosen && (
          <section class="preview" aria-label={titleOf(chosen)}>
            <Preview rule={chosen} />
            <footer class="bar">
              <span class="spring" />
              {chosen.heading !== STARTER_HEADING && (
                <button class="button" onClick={() => add(chosen.text)}>
                  Edit a copy
                </button>
              )}
              <button class="button primary" onClick={() => use(chosen)}>
                Use this rule
              </button>
            </footer>
          </section>
        )}
      </div>
    </Dialog>
  );
}
