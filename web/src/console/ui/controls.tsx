// Small parts that many screens use.

import { useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useEffect, useId, useLayoutEffect, useRef } from "preact/hooks";
import type { Colour } from "../../map/scene";
import { causeOf, isAbort } from "../api/client";
import { repeat } from "../api/repeat";
import type { Format } from "../export";
import { attempt, tell } from "../state/notices";
import { Icon, type IconName } from "./Icon";

interface Parent {
  children?: ComponentChildren;
}

/** Gives an element and all within it the variable `--tint`. */
export function tinted(colour: Colour) {
  return { "--tint": `var(--${colour})` };
}

/** A message, in which backticks mark names. */
export function Prose({ text }: { text: string }) {
  return <>{text.split("`").map((part, index) => (index % 2 ? <code>{part}</code> : part))}</>;
}

interface IconButtonProps {
  icon: IconName;
  label: string;
  onClick: () => void;
  isPressed?: boolean;
  disabled?: boolean;
}

export function IconButton({ icon, label, isPressed, ...rest }: IconButtonProps) {
  return (
    <button
      type="button"
      class="button quiet square"
      aria-label={label}
      title={label}
      aria-pressed={isPressed}
      {...rest}
    >
      <Icon name={icon} />
    </button>
  );
}

export function Fault({ text }: { text: string | null | undefined }) {
  return text ? (
    <p class="fault" role="alert">
      <Icon name="warning" />
      <span>
        <Prose text={text} />
      </span>
    </p>
  ) : null;
}

export function Empty({ title, children }: Parent & { title: string }) {
  return (
    <div class="empty">
      <h3>{title}</h3>
      {children}
    </div>
  );
}

export type Tone = "good" | "warn" | "bad" | "muted";

export function Badge({ tone, children }: Parent & { tone: Tone }) {
  return (
    <span class="badge" style={tinted(tone)}>
      {children}
    </span>
  );
}

export function Facts({ facts }: { facts: (readonly [name: string, value: ComponentChildren])[] }) {
  return (
    <dl class="facts">
      {facts.map(([name, value]) => (
        <div>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

/** A table that scrolls sideways rather than widening the page. */
export function Table({ heads, children }: Parent & { heads: string[] }) {
  return (
    <div class="table">
      <table>
        <thead>
          <tr>
            {heads.map((it) => (
              <th scope="col">{it}</th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

export function Dialog({
  title,
  onClose,
  isWide,
  children,
}: Parent & { title: string; onClose: () => void; isWide?: boolean }) {
  const [box, id] = [useRef<HTMLDialogElement>(null), useId()];
  useLayoutEffect(() => {
    const opener = document.activeElement;
    box.current?.showModal();
    box.current?.querySelector<HTMLElement>("input:enabled, [data-first]")?.focus();
    return () =>
      queueMicrotask(() => {
        if (opener instanceof HTMLElement && document.activeElement === document.body)
          opener.focus();
      });
  }, []);
  return (
    <dialog ref={box} class={isWide ? "wide" : ""} aria-labelledby={id} onClose={onClose}>
      <header class="bar">
        <h2 id={id}>{title}</h2>
        <IconButton icon="close" label="Close" onClick={onClose} />
      </header>
      {children}
    </dialog>
  );
}

/** A button that opens a small panel, which closes when the focus or a click goes elsewhere. */
export function Menu({ icon, label, children }: Parent & { icon: IconName; label: string }) {
  const [isOpen, box] = [useSignal(false), useRef<HTMLDivElement>(null)];
  useEffect(() => {
    const stop = new AbortController();
    const leave = ({ target }: Event) => {
      if (target instanceof Node && !box.current?.contains(target)) isOpen.value = false;
    };
    for (const type of ["pointerdown", "focusin"]) addEventListener(type, leave, stop);
    return () => stop.abort();
  }, []);
  const close = () => {
    isOpen.value = false;
    box.current?.querySelector("button")?.focus();
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "Escape" || !isOpen.value) return;
    event.preventDefault();
    close();
  };
  return (
    <div class="menu" ref={box} onKeyDown={onKeyDown}>
      <button
        class="button quiet square"
        aria-label={label}
        title={label}
        aria-expanded={isOpen.value}
        onClick={() => (isOpen.value = !isOpen.value)}
      >
        <Icon name={icon} />
      </button>
      {isOpen.value && (
        <div
          class="floating"
          onClick={({ target }) => target instanceof HTMLButtonElement && close()}
        >
          {children}
        </div>
      )}
    </div>
  );
}

export function ExportMenu({ what, save }: { what: string; save: (format: Format) => void }) {
  return (
    <Menu icon="download" label={`Export ${what}`}>
      <button onClick={() => save("csv")}>Export as CSV</button>
      <button onClick={() => save("geojson")}>Export as GeoJSON</button>
    </Menu>
  );
}

export function FileButton({ children, take }: Parent & { take: (file: File) => Promise<void> }) {
  const [input, isBusy] = [useRef<HTMLInputElement>(null), useSignal(false)];
  const onChange = ({ currentTarget }: { currentTarget: HTMLInputElement }) => {
    const file = currentTarget.files?.[0];
    currentTarget.value = "";
    isBusy.value = Boolean(file);
    if (file) attempt(take(file).finally(() => (isBusy.value = false)));
  };
  return (
    <>
      <button class="button" disabled={isBusy.value} onClick={() => input.current?.click()}>
        <Icon name="upload" />
        {children}
      </button>
      <input type="file" hidden ref={input} onChange={onChange} />
    </>
  );
}

export function Copyable({ text, what }: { text: string; what: string }) {
  const box = useRef<HTMLPreElement>(null);
  const copy = async () => {
    if (box.current) getSelection()?.selectAllChildren(box.current);
    // Over plain HTTP a page has no clipboard, and the selection must do.
    if (!isSecureContext) return;
    await navigator.clipboard.writeText(text);
    tell(`Copied ${what}.`);
  };
  return (
    <div class="copyable">
      <pre ref={box}>{text}</pre>
      <IconButton icon="copy" label={`Copy ${what}`} onClick={() => attempt(copy())} />
    </div>
  );
}

/** A form whose failure shows within it. */
export function Form({
  action,
  submit,
  children,
}: Parent & { action: string; submit: (data: FormData) => Promise<void> }) {
  const [fault, isBusy] = [useSignal<string | null>(null), useSignal(false)];
  const onSubmit = (event: SubmitEvent & { currentTarget: HTMLFormElement }) => {
    event.preventDefault();
    if (isBusy.value) return;
    [fault.value, isBusy.value] = [null, true];
    submit(new FormData(event.currentTarget))
      .catch((error: unknown) => (fault.value = causeOf(error)))
      .finally(() => (isBusy.value = false));
  };
  return (
    <form class="form" onSubmit={onSubmit}>
      {children}
      <Fault text={fault.value} />
      <button class="button primary" aria-busy={isBusy.value}>
        {action}
      </button>
    </form>
  );
}

export function textOf(data: FormData, name: string): string {
  const value = data.get(name);
  return typeof value === "string" ? value.trim() : "";
}

/** Loads something when `keys` change, and again after each `rest` if that is given. */
export function useLoaded<T>(
  load: (signal: AbortSignal) => Promise<T>,
  keys: unknown[],
  rest?: number,
) {
  const state = useSignal<{ value?: T; fault?: string }>({});
  useEffect(() => {
    const stop = new AbortController();
    const turn = async () => {
      try {
        const value = await load(stop.signal);
        if (!stop.signal.aborted) state.value = { value };
      } catch (error) {
        if (!isAbort(error)) state.value = { ...state.value, fault: causeOf(error) };
      }
    };
    if (rest === undefined) void turn();
    else repeat(stop.signal, rest, turn);
    return () => stop.abort();
  }, keys);
  return state.value;
}

/** Focuses a panel when it opens, and when it closes the element that `back` selects. */
export function useFocus<T extends HTMLElement>(back: () => string) {
  const panel = useRef<T>(null);
  useLayoutEffect(() => {
    if (!panel.current?.contains(document.activeElement))
      panel.current?.focus({ preventScroll: true });
    return () => {
      setTimeout(() => {
        if (document.activeElement === document.body)
          document.querySelector<HTMLElement>(back())?.focus();
      });
    };
  }, []);
  return panel;
}
