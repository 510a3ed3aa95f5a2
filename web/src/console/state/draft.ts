// Rules that are being written, and what the compiler and a backtest say of them.

import { computed, effect, signal } from "@preact/signals";
import type { Zone } from "../../map/scene";
import { ask, askExactly, causeOf, isAbort, lostSince, path } from "../api/client";
import { inTurn } from "../api/repeat";
import type { Checked, Match, RulesMap, Subscription, Warning } from "../api/types";

/** Milliseconds after the last key until the text is checked. */
const SETTLING = 220;
const SHOWN_MATCHES = 500;

export interface Backtest {
  text: string;
  matches: Match[];
  total: number;
  warnings: Warning[];
}

export class Draft {
  readonly text;
  /** As typed. While it is empty, the first rule's name serves. */
  readonly name;
  /** With the text that it is about. */
  readonly checked = signal<(Checked & { text: string }) | null>(null);
  readonly fault = signal<string | null>(null);
  /** Of the latest text that compiled, and with any zone drawn since. */
  readonly map = signal<RulesMap>({ zones: [], grid: null, left_out: 0 });
  private readonly firstRule = signal<string | undefined>(undefined);
  readonly backtest = signal<Backtest | null>(null);
  readonly chosenMatch = signal<Match | null>(null);
  readonly isDirty;
  /** Whether it holds only the example that a new draft begins with. */
  readonly isExample;
  /** Raised when uploads change, which may change what the same text means. */
  readonly revision = signal(0);
  readonly dispose: () => void;

  constructor(
    private readonly stream: string,
    text: string,
    /** The subscription that it edits. */
    readonly of: Subscription | null,
    isExample = false,
  ) {
    this.text = signal(text);
    this.name = signal(of?.name ?? "");
    this.isExample = computed(() => isExample && this.text.value === text);
    this.isDirty = computed(() => this.text.value !== text);
    const isConnected = computed(() => lostSince.value === null);
    this.dispose = effect(() => {
      const [now, stop] = [this.text.value, new AbortController()];
      if (!isConnected.value || this.revision.value < 0) return;
      const timer = setTimeout(
        () => void this.check(now, stop.signal),
        this.checked.peek() ? SETTLING : 0,
      );
      return () => {
        clearTimeout(timer);
        stop.abort();
      };
    });
  }

  /** Brings the remarks and the name up to the latest key. */
  async settle(): Promise<void> {
    if (this.checked.value?.text !== this.text.value) await this.check(this.text.value);
  }

  private async check(text: string, signal?: AbortSignal) {
    try {
      const checked = await ask<Checked>("POST", path`streams/${this.stream}/check`, {
        body: text,
        signal,
      });
      [this.checked.value, this.fault.value] = [{ ...checked, text }, null];
      if (checked.map) [this.map.value, this.firstRule.value] = [checked.map, checked.rules[0]];
    } catch (error) {
      if (!isAbort(error)) [this.checked.value, this.fault.value] = [null, causeOf(error)];
    }
  }

  /** Those that the editor does not show already. */
  unsaid(warnings: readonly Warning[]): Warning[] {
    const said = new Set(this.checked.value?.diagnostics.map((it) => it.message));
    return warnings.filter((it) => !said.has(it.message));
  }

  /** What it would be saved as. */
  finalName(): string {
    const rule = this.firstRule.value?.replaceAll(/[^\p{L}\p{N}_@-]/gu, "-");
    return this.name.value.trim() || (rule ?? "");
  }

  /** Puts `more` after the text, or in place of the example. */
  append(more: string): void {
    const kept = this.isExample.value ? "" : this.text.value.trimEnd();
    this.text.value = kept === "" ? more : `${kept}\n\n${more}`;
  }

  /** A name that the text does not have yet. */
  freeName(stem: string): string {
    const words = new Set(this.text.value.split(/\W+/));
    for (let count = 1; ; count++) if (!words.has(`${stem}_${count}`)) return `${stem}_${count}`;
  }

  /** With no rule of the user's yet, `rule` comes too, so that the place can be used at once. */
  declare(declaration: string, rule: string, zone?: Zone): void {
    const isBlank = this.isExample.value || this.text.value.trim() === "";
    this.text.value = `${declaration}\n${isBlank ? `\n${rule}` : this.text.value}`;
    if (zone) this.map.value = { ...this.map.value, zones: [...this.map.value.zones, zone] };
  }

  /** `from` is in seconds of the stream's time. */
  async test(from: number | null): Promise<void> {
    const text = this.text.value;
    const options = { body: text, query: { from, limit: SHOWN_MATCHES } };
    const found = await inTurn(() =>
      askExactly<Backtest>("POST", path`streams/${this.stream}/backtest`, options),
    );
    [this.backtest.value, this.chosenMatch.value] = [{ ...found, text }, null];
  }
}
