// CodeMirror, set up for rules.

import {
  acceptCompletion,
  autocompletion,
  closeBrackets,
  closeBracketsKeymap,
} from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { bracketMatching, syntaxHighlighting } from "@codemirror/language";
import { setDiagnostics } from "@codemirror/lint";
import { Compartment, EditorState, type Extension } from "@codemirror/state";
import {
  EditorView,
  highlightActiveLineGutter,
  keymap,
  lineNumbers,
  placeholder,
} from "@codemirror/view";
import { effect } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Draft } from "../state/draft";
import { attempt } from "../state/notices";
import { completer, type Surroundings } from "./completion";
import { COLOURS, loadVocabulary, rulesLanguage, type Vocabulary } from "./language";
import { rangeOf } from "./spans";

/** `wordy` is added once the server has listed the language's words. */
function makeView(
  parent: HTMLElement,
  doc: string,
  extensions: Extension[],
  wordy: (vocabulary: Vocabulary) => Extension = () => [],
) {
  const language = new Compartment();
  const nonce = EditorView.cspNonce.of(document.documentElement.dataset.nonce ?? "");
  const common = [nonce, language.of([]), syntaxHighlighting(COLOURS), EditorView.lineWrapping];
  const view = new EditorView({ parent, doc, extensions: [common, extensions] });
  const teach = (it: Vocabulary) =>
    view.dispatch({ effects: language.reconfigure([rulesLanguage(it.words), wordy(it)]) });
  attempt(loadVocabulary().then(teach));
  return view;
}

/** Rules that are only to be read. */
export function Listing({ text }: { text: string }) {
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (!box.current) return;
    const fixed = [EditorState.readOnly.of(true), EditorView.editable.of(false)];
    const named = EditorView.contentAttributes.of({ "aria-label": "The rule's text" });
    const view = makeView(box.current, text.trimEnd(), [fixed, named]);
    return () => view.destroy();
  }, [text]);
  return <div class="code listing" ref={box} />;
}

/** The least change that makes `old` into `text`, so that the cursor and undoing behave. */
function difference(old: string, text: string) {
  const most = Math.min(old.length, text.length);
  let [from, tail] = [0, 0];
  while (from < most && old[from] === text[from]) from++;
  while (tail < most - from && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
  return { from, to: old.length - tail, insert: text.slice(from, text.length - tail) };
}

interface Props {
  draft: Draft;
  around: () => Surroundings;
  viewRef: { current: EditorView | null };
}

export function Code({ draft, around, viewRef }: Props) {
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (!box.current) return;
    // The panel has these keys, and Tab is left to move the focus unless it can complete.
    const keys = [
      ...closeBracketsKeymap,
      ...defaultKeymap.filter((it) => it.key !== "Mod-Enter"),
      ...historyKeymap,
    ];
    const extensions = [
      [lineNumbers(), highlightActiveLineGutter(), history(), bracketMatching(), closeBrackets()],
      keymap.of([{ key: "Tab", run: acceptCompletion }, ...keys]),
      placeholder("rule NAME each v when v(CONDITION)"),
      EditorView.contentAttributes.of({ "aria-label": "Rules" }),
      EditorView.updateListener.of(({ docChanged, state }) => {
        if (docChanged) draft.text.value = state.doc.toString();
      }),
    ];
    const view = makeView(box.current, draft.text.peek(), extensions, (vocabulary) =>
      autocompletion({ override: [completer(vocabulary, around)], icons: false }),
    );
    viewRef.current = view;
    view.focus();

    const stopText = effect(() => {
      const [old, text] = [view.state.doc.toString(), draft.text.value];
      if (old === text) return;
      const changes = difference(old, text);
      view.dispatch({ changes, effects: EditorView.scrollIntoView(changes.from) });
    });
    const stopRemarks = effect(() => {
      const checked = draft.checked.value;
      if (checked?.text !== view.state.doc.toString()) return;
      const marks = checked.diagnostics.map(({ span, is_error, message }) => {
        const severity = is_error ? ("error" as const) : ("warning" as const);
        return { ...rangeOf(checked.text, span), severity, message };
      });
      view.dispatch(setDiagnostics(view.state, marks));
    });
    return () => {
      stopText();
      stopRemarks();
      view.destroy();
    };
  }, [draft]);
  return <div class="code" ref={box} />;
}
