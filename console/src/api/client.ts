// Calls to the Console's API.

import { pathWith, type Query } from "../address.ts";

const TOKEN_KEY = "token";

export class Refusal extends Error {
  readonly status: number;
  /** Why work on a trace has failed, such as `changed` or `conflict`. */
  readonly reason: string | undefined;

  constructor(message: string, status: number, reason?: string) {
    super(message);
    this.status = status;
    this.reason = reason;
  }
}

/** The token leaves the address bar, so that it is not bookmarked or shared with a link. */
export function takeTokenFromAddress(): void {
  const token = new URLSearchParams(location.search).get("token");
  if (!token) return;
  keepToken(token);
  history.replaceState(null, "", `/${location.hash}`);
}

/** Every tab can then use it. It is of no use once this Console has ended. */
export function keepToken(token: string): void {
  localStorage.setItem(TOKEN_KEY, token);
}

async function call(path: string[], query: Query, request: RequestInit): Promise<Response> {
  const headers = {
    authorization: `Bearer ${encodeURIComponent(localStorage.getItem(TOKEN_KEY) ?? "")}`,
    "content-type": "application/json",
  };
  const response = await fetch(`/api${pathWith(path, query)}`, { ...request, headers }).catch(() => {
    throw new Refusal("The Console does not answer. Is `paseka console` still running?", 0);
  });
  if (response.ok) return response;
  const refusal: { error: string; reason?: string } = await response.json();
  throw new Refusal(refusal.error, response.status, refusal.reason);
}

export async function get<T>(path: string[], query: Query = {}): Promise<T> {
  const response = await call(path, query, {});
  return response.json();
}

export interface Page<T> {
  items: T[];
  /** How many there are on all pages. */
  total: number;
}

export async function getPage<T>(path: string[], query: Query): Promise<Page<T>> {
  const response = await call(path, query, {});
  return { items: await response.json(), total: Number(response.headers.get("x-total-count")) };
}

export async function post<T>(path: string[], body: object = {}, query: Query = {}): Promise<T> {
  const response = await call(path, query, { method: "POST", body: JSON.stringify(body) });
  return response.json();
}
