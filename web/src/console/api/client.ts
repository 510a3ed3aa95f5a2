// Requests to the server. Paths are relative, so that a proxy may serve it under any prefix.

import { signal } from "@preact/signals";

export const token = signal<string | null>(null);
/** Since when the server has not answered. */
export const lostSince = signal<Date | null>(null);

export class Refusal extends Error {
  constructor(
    /** 0 if there was no answer. */
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export interface Options {
  query?: Record<string, string | number | boolean | null | undefined>;
  body?: string | Blob;
  signal?: AbortSignal;
}

/** As a tag, escapes each name that is put into a path. */
export function path(parts: TemplateStringsArray, ...names: (string | number)[]): string {
  return String.raw({ raw: parts }, ...names.map((it) => encodeURIComponent(it)));
}

export function noteLoss(): Refusal {
  lostSince.value ??= new Date();
  return new Refusal(0, "the server cannot be reached");
}

export async function request(method: string, to: string, options: Options = {}) {
  const { query = {}, body, signal } = options;
  const given = Object.entries(query).filter(([, it]) => it !== undefined && it !== null);
  const search = new URLSearchParams(given.map(([key, it]) => [key, String(it)]));
  const sent = token.peek();
  const headers = { authorization: `Bearer ${sent ?? ""}` };
  const url = `v1/${to}${search.size > 0 ? "?" : ""}${search.toString()}`;
  const response = await fetch(url, { method, headers, body, signal, cache: "no-store" }).catch(
    (error: unknown) => {
      throw isAbort(error) ? error : noteLoss();
    },
  );
  // These come from a proxy that has lost the server.
  if (response.status === 502 || response.status === 504) throw noteLoss();
  lostSince.value = null;
  if (response.ok) return response;
  const reply = (await response.json().catch(() => ({}))) as { error?: string };
  if (response.status === 401 && sent === token.peek()) token.value = null;
  throw new Refusal(response.status, reply.error ?? `the server answered ${response.status}`);
}

export async function ask<T>(method: string, to: string, options?: Options): Promise<T> {
  return (await (await request(method, to, options)).json()) as T;
}

export function get<T>(to: string, options?: Options): Promise<T> {
  return ask("GET", to, options);
}

/** For matches, whose values may be whole numbers too long for a double. Those stay text. */
export function parseExactly(json: string): unknown {
  if (!/:-?\d{16}/.test(json)) return JSON.parse(json);
  return JSON.parse(json, (_, value: unknown, { source = "" }: { source?: string } = {}) =>
    /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? source : value,
  );
}

export async function askExactly<T>(method: string, to: string, options?: Options): Promise<T> {
  return parseExactly(await (await request(method, to, options)).text()) as T;
}

export function isAbort(error: unknown): boolean {
  return error instanceof DOMException && error.name === "AbortError";
}

/** As a sentence. */
export function causeOf(error: unknown): string {
  const text = error instanceof Error ? error.message : String(error);
  return text.charAt(0).toUpperCase() + text.slice(1);
}
