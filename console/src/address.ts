// Every view and its filters are in the address, after the `#`.

import { useMemo, useSyncExternalStore } from "react";

export interface Address {
  /** Such as `["runs", id]`. */
  path: string[];
  query: URLSearchParams;
}

export type Query = Record<string, string | number | null | undefined>;

export function parseAddress(hash: string): Address {
  const [, path = "", query = ""] = /^#?([^?]*)\??(.*)$/s.exec(hash) ?? [];
  const parts = path.split("/").filter(Boolean).map(decoded);
  // Version 1.0 had one kind of address, which was a bee's role.
  if (parts.length > 0 && !path.startsWith("/")) parts.unshift("bees");
  return { path: parts, query: new URLSearchParams(query) };
}

function decoded(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

/** A path with each of its parts escaped, and a query without the values that are missing. */
export function pathWith(path: string[], query: Query = {}): string {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value !== null && value !== undefined) search.set(name, String(value));
  }
  const escaped = path.map(encodeURIComponent).join("/");
  return search.size > 0 ? `/${escaped}?${search}` : `/${escaped}`;
}

export function link(path: string[], query: Query = {}): string {
  return `#${pathWith(path, query)}`;
}

export function go(path: string[], query: Query = {}): void {
  location.hash = link(path, query);
}

/** Changes some values of the query, with no new entry in the history. `null` removes one. */
export function changeQuery(changes: Query): void {
  const { path, query } = parseAddress(location.hash);
  history.replaceState(null, "", link(path, { ...Object.fromEntries(query), ...changes }));
  dispatchEvent(new HashChangeEvent("hashchange"));
}

function subscribe(onChange: () => void): () => void {
  addEventListener("hashchange", onChange);
  return () => removeEventListener("hashchange", onChange);
}

export function useAddress(): Address {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  return useMemo(() => parseAddress(hash), [hash]);
}

export function useParameter(name: string): string | null {
  return useAddress().query.get(name);
}

/** `null` unless the address has a whole number from 0 up. */
export function useNumberParameter(name: string): number | null {
  const written = useParameter(name) ?? "";
  return /^\d{1,15}$/.test(written) ? Number(written) : null;
}
