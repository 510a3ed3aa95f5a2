// The compiler counts bytes of UTF-8, and the editor units of UTF-16.

import type { Diagnostic, Span } from "../api/types";

export function rangeOf(text: string, { start, end }: Span): { from: number; to: number } {
  const bytes = new TextEncoder().encode(text);
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const offset = (byte: number) => decoder.decode(bytes.subarray(0, byte)).length;
  return { from: offset(start), to: offset(end) };
}

/** The edit that follows a piece of advice, if it has one. */
export function editOf(text: string, { span, replacement }: Diagnostic["advice"][number]) {
  return span && replacement !== undefined ? { ...rangeOf(text, span), insert: replacement } : null;
}
