// Highlighting. It only colours words: what they mean is for the compiler to say.

import { HighlightStyle, StreamLanguage, type StringStream } from "@codemirror/language";
import { tags } from "@lezer/highlight";
import { get } from "../api/client";
import type { ReadyRule, Word } from "../api/types";

export interface Vocabulary {
  words: Word[];
  library: ReadyRule[];
}

let loading: Promise<Vocabulary> | null = null;

export function loadVocabulary(): Promise<Vocabulary> {
  const parts = () =>
    [get<{ words: Word[] }>("words"), get<{ rules: ReadyRule[] }>("library")] as const;
  loading ??= Promise.all(parts()).then(
    ([{ words }, { rules }]) => ({ words, library: rules }),
    (error: unknown) => {
      loading = null;
      throw error;
    },
  );
  return loading;
}

interface State {
  /** The last word in lower case, or `0` after a number. */
  previous: string;
  /** The kind of quotes that are open. */
  inside: "text" | "statement" | null;
}

const NAMING = new Set(["rule", "region", "zones", "table", "let", "agent", "use"]);

export const COLOURS = HighlightStyle.define([
  { tag: tags.comment, class: "code-comment" },
  { tag: tags.keyword, class: "code-keyword" },
  { tag: tags.string, class: "code-text" },
  { tag: [tags.number, tags.unit, tags.atom], class: "code-number" },
  { tag: tags.propertyName, class: "code-attribute" },
  { tag: tags.macroName, class: "code-function" },
  { tag: tags.className, class: "code-name" },
  { tag: tags.operator, class: "code-operator" },
]);

export function rulesLanguage(words: readonly Word[]) {
  const known = new Set(words.map((it) => `${it.kind} ${it.word.toLowerCase()}`));
  const is = (kind: Word["kind"], word: string) => known.has(`${kind} ${word}`);

  const word = (stream: StringStream, text: string, previous: string) => {
    if (NAMING.has(previous)) return "className";
    if (previous === "set" || is("attribute", text) || is("steim", text)) return "propertyName";
    if (stream.peek() === "(" && is("function", text)) return "macroName";
    if (is("keyword", text) || is("relation", text)) return "keyword";
    return is("value", text) ? "atom" : null;
  };

  const token = (stream: StringStream, state: State): string | null => {
    if (state.inside === "text") {
      if (!stream.match(/^(\\.?|[^"\\])+/) && stream.eat('"')) state.inside = null;
      return "string";
    }
    if (stream.eatSpace()) return null;
    const { previous } = state;
    state.previous = "";
    if (state.inside === "statement" && stream.match(/^\\".*?\\"/)) return "string";
    if (stream.eat('"')) {
      state.inside = state.inside ? null : previous === "steim" ? "statement" : "text";
      return "string";
    }
    if (stream.match(/^#.*/)) return "comment";
    if (stream.match(/^`[^`]*`?/)) return NAMING.has(previous) ? "className" : "propertyName";
    if (stream.match(/^\d+([.:]\d+)*/)) {
      state.previous = "0";
      return "number";
    }
    const unit = /^[a-z]+(\/[a-z]+2?)?(?![\p{L}\p{N}_])/u.exec(
      stream.string.slice(stream.pos),
    )?.[0];
    if (unit && is("unit", unit) && (previous === "0" || previous === "as" || unit.includes("/"))) {
      stream.pos += unit.length;
      return "unit";
    }
    if (stream.match(/^[\p{L}_][\p{L}\p{N}_]*/u)) {
      state.previous = stream.current().toLowerCase();
      return word(stream, state.previous, previous);
    }
    return /[-+*/=<>!|‖;]/.test(stream.next() ?? "") ? "operator" : null;
  };

  return StreamLanguage.define<State>({
    startState: () => ({ previous: "", inside: null }),
    token,
    languageData: {
      commentTokens: { line: "#" },
      closeBrackets: { brackets: ["(", "[", "{", '"'] },
    },
  });
}
