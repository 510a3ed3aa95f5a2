// Offers the compiler's words, the stream's columns, the user's files and the draft's own names.

import {
  type Completion,
  type CompletionContext,
  type CompletionResult,
  snippetCompletion,
} from "@codemirror/autocomplete";
import type { Word } from "../api/types";
import type { Vocabulary } from "./language";

export interface Surroundings {
  columns: readonly string[];
  uploads: readonly string[];
}

const NAME = String.raw`[\p{L}_][\p{L}\p{N}_]*`;
const DECLARED = new RegExp(String.raw`\b(region|zones|table|let|agent|rule)\s+(${NAME})`, "giu");

function offer({ word, kind, usage }: Word): Completion {
  if (kind !== "function") return { label: word, detail: kind === "steim" ? "attribute" : kind };
  const template = usage?.endsWith("()") ? usage : `${word}(\${})`;
  return snippetCompletion(template, { label: word, detail: usage ?? kind });
}

export function completer({ words, library }: Vocabulary, around: () => Surroundings) {
  const ofKinds = (...kinds: Word["kind"][]) =>
    words.filter((it) => kinds.includes(it.kind)).map(offer);
  const taken = new Set(words.map((it) => it.word));

  const own = (text: string): Completion[] => [
    ...[...text.replaceAll(/#.*/g, "").matchAll(DECLARED)].map(([, detail, label = ""]) => ({
      label,
      detail,
      boost: 2,
    })),
    ...around()
      .columns.filter((it) => !taken.has(it))
      .map((label) => {
        const apply = new RegExp(`^${NAME}$`, "u").test(label) ? label : `\`${label}\``;
        return { label, apply, detail: "column", boost: -1 };
      }),
  ];

  return ({ state, pos, explicit }: CompletionContext): CompletionResult | null => {
    const line = state.sliceDoc(state.doc.lineAt(pos).from, pos);
    // After a whole word, Enter is meant as a new line.
    const give = (typed: string, options: Completion[]) =>
      !explicit && options.some((it) => it.label === typed)
        ? null
        : { from: pos - typed.length, options };
    const code = line.replaceAll(/"(\\.|[^"\\])*"/g, "''");
    if (/^[^"]*#/.test(code)) return null;

    const file = /\bfrom\s+"([^"]*)$/i.exec(code)?.[1];
    if (file !== undefined)
      return give(
        file,
        around().uploads.map((label) => ({ label, detail: "file" })),
      );
    const isStatement = /\bsteim\s+"(\\.|[^"\\])*$/i.test(
      state.sliceDoc(Math.max(0, pos - 4000), pos),
    );
    if (code.includes('"') && !isStatement) return null;

    const unit = /(?:(?<![\p{L}\p{N}_])\d+|\bas)\s+([a-z/2]*)$/u.exec(code)?.[1];
    const units = unit === undefined || isStatement ? [] : ofKinds("unit");
    if (unit?.includes("/")) return give(unit, units);
    const typed = new RegExp(`(?<![\\p{L}\\p{N}_])${NAME}$`, "u").exec(code)?.[0] ?? "";
    const before = code.slice(0, code.length - typed.length);
    if (/\buse\s+$/i.test(before)) {
      return give(
        typed,
        library.map((it) => ({ label: it.name, detail: it.heading, info: it.summary })),
      );
    }
    if (/\bset\s+$/i.test(before)) return give(typed, ofKinds("setting"));
    // A name that is being declared is the user's to choose.
    if (/\b(rule|region|zones|table|let|agent|each)\s+$/i.test(before)) return null;
    // One letter is usually a variable.
    if (typed.length < 2 && !explicit && !before.endsWith(".")) return null;
    const names = own(state.doc.toString());
    if (isStatement) return give(typed, [...ofKinds("steim", "relation"), ...names]);
    if (before.endsWith(".")) {
      const columns = names.filter((it) => it.detail === "column");
      return /\d\.$/.test(before) ? null : give(typed, [...ofKinds("attribute"), ...columns]);
    }
    const usual = ofKinds("keyword", "relation", "function", "attribute", "value");
    return give(typed, [...units.map((it) => ({ ...it, boost: 3 })), ...usual, ...names]);
  };
}
