// Who is signed in, where they are in the console, and the streams that they may see.

import { effect, signal } from "@preact/signals";
import { causeOf, get, lostSince, noteLoss, token } from "../api/client";
import { repeat } from "../api/repeat";
import type { Role, Stream, User } from "../api/types";

const TOKEN = "wayside.token";
const THEME = "wayside.theme";
const PAGES = ["map", "streams", "users"] as const;
/** How long the list of streams may take before the connection counts as lost. */
const PATIENCE = 8000;

export type Page = (typeof PAGES)[number];

export const me = signal<User | null>(null);
export const isSigningIn = signal(false);
/** Why the last attempt to sign in failed, or why the session ended. */
export const signInFault = signal<string | null>(null);
export const streams = signal<Stream[] | null>(null);
export const page = signal<Page>("map");
export const chosenStream = signal<string | null>(null);

/** A browser may forbid storage, and then nothing is remembered. */
function remember(lasting: boolean, key: string, value: string | null) {
  try {
    const storage = lasting ? localStorage : sessionStorage;
    if (value === null) storage.removeItem(key);
    else storage.setItem(key, value);
  } catch {
    return;
  }
}

function recall(key: string): string | null {
  try {
    return sessionStorage.getItem(key) ?? localStorage.getItem(key);
  } catch {
    return null;
  }
}

export function may(role: Role, stream?: string): boolean {
  const user = me.value;
  const reaches = stream === undefined || user?.streams.some((it) => it === "*" || it === stream);
  return Boolean(user?.roles.includes(role) && reaches);
}

export async function signIn(given: string, lasting = false): Promise<void> {
  signInFault.value = me.value = null;
  isSigningIn.value = true;
  try {
    // A header can hold nothing else.
    if (!/^[ -~]+$/.test(given)) throw new Error("no user has this token");
    token.value = given;
    me.value = await get<User>("me");
    remember(lasting, TOKEN, given);
  } catch (error) {
    signInFault.value = causeOf(error);
  } finally {
    isSigningIn.value = false;
  }
}

export function signOut(): void {
  me.value = null;
  token.value = null;
}

/** For one who has renewed their own token. */
export function replaceToken(renewed: string): void {
  token.value = renewed;
  remember(true, TOKEN, null);
  remember(false, TOKEN, renewed);
}

export async function loadStreams(): Promise<void> {
  const signal = AbortSignal.timeout(PATIENCE);
  try {
    streams.value = (await get<{ streams: Stream[] }>("streams", { signal })).streams;
  } catch (error) {
    throw signal.aborted ? noteLoss() : error;
  }
}

export function toggleTheme(): void {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  dataset.theme = (dataset.theme ?? system) === "dark" ? "light" : "dark";
  remember(true, THEME, dataset.theme === system ? null : dataset.theme);
}

function address(): string {
  const place = new URLSearchParams();
  if (chosenStream.value !== null) place.set("stream", chosenStream.value);
  if (page.value !== "map") place.set("page", page.value);
  return place.size > 0 ? `#${place.toString()}` : location.pathname;
}

export function go(to: Page, stream = chosenStream.value): void {
  [page.value, chosenStream.value] = [to, stream];
  history.pushState(null, "", address());
}

/** Gives the token in the address, which it removes at once. */
function readAddress(): string | null {
  // A `+` in a token is no space.
  const place = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B"));
  page.value = PAGES.find((it) => it === place.get("page")) ?? "map";
  chosenStream.value = place.get("stream") ?? chosenStream.value;
  history.replaceState(null, "", address());
  return place.get("token");
}

export function startSession(): void {
  const theme = recall(THEME);
  if (theme !== null) document.documentElement.dataset.theme = theme;
  const known = readAddress() ?? recall(TOKEN);
  if (known !== null) void signIn(known);
  addEventListener("hashchange", () => {
    const given = readAddress();
    if (given !== null) void signIn(given);
  });

  effect(() => {
    if (token.value !== null) return;
    [true, false].forEach((lasting) => remember(lasting, TOKEN, null));
    if (me.peek()) signInFault.value = "Your token no longer holds. Sign in with a new one.";
    me.value = lostSince.value = null;
  });
  effect(() => {
    streams.value = null;
    if (me.value === null) return;
    const stop = new AbortController();
    queueMicrotask(() => repeat(stop.signal, 1000, loadStreams));
    return () => stop.abort();
  });
}
