// Keeping what a view shows up to date, and doing what a person asks.

import { keepPreviousData, type UseQueryOptions, useQuery, useQueryClient } from "@tanstack/react-query";
import { useEffect, useReducer, useRef, useState } from "react";
import type { Query } from "../address.ts";
import { get, getPage, type Page, type Refusal } from "./client.ts";
import type { Colony } from "./types.ts";

/** How often a list is asked for again, and how often a live run is, in milliseconds. */
export const SLOWLY = 2000;
export const QUICKLY = 600;

export interface Answer<T> {
  data: T | undefined;
  error: Refusal | null;
  refetch: () => void;
}

/** A refusal stays until a request succeeds. The library forgets it at each new try, which would flicker. */
function useAnswer<T>(options: UseQueryOptions<T, Refusal>): Answer<T> {
  const { data, error, isPending, refetch } = useQuery({ ...options, gcTime: 0 });
  const lastError = useRef<Refusal | null>(null);
  if (!isPending) lastError.current = error;
  return { data, error: lastError.current, refetch };
}

/** `pause` gives the time until the next request, or `false` once nothing more can change. */
export function usePolled<T>(
  path: string[],
  query: Query = {},
  pause: (latest: T | undefined) => number | false = () => SLOWLY,
): Answer<T> {
  return useAnswer<T>({
    queryKey: ["polled", path, query],
    queryFn: () => get(path, query),
    refetchInterval: (known) => pause(known.state.data),
    placeholderData: keepPreviousData,
  });
}

export function usePolledPage<T>(path: string[], query: Query): Answer<Page<T>> {
  return useAnswer<Page<T>>({
    queryKey: ["polled", path, query],
    queryFn: () => getPage(path, query),
    refetchInterval: SLOWLY,
    placeholderData: keepPreviousData,
  });
}

/** It is read once, so it never changes under a reader's eyes. */
export function useSnapshot<T>(path: string[], version: string | number = ""): Answer<T> {
  return useAnswer<T>({
    queryKey: ["snapshot", path, version],
    queryFn: () => get(path),
    refetchOnWindowFocus: false,
    refetchOnReconnect: false,
  });
}

export function useColony(): Answer<Colony> {
  return usePolled<Colony>(["colony"]);
}

export interface Action {
  /** Does nothing while earlier work is under way. */
  run: (work: () => Promise<unknown>) => void;
  isBusy: boolean;
  refusal: Refusal | null;
}

export function useAction(): Action {
  const client = useQueryClient();
  const [isBusy, setIsBusy] = useState(false);
  const [refusal, setRefusal] = useState<Refusal | null>(null);
  // State changes only at the next render, and a second click can come before that.
  const isUnderWay = useRef(false);

  async function run(work: () => Promise<unknown>): Promise<void> {
    if (isUnderWay.current) return;
    const surroundings = document.activeElement?.closest<HTMLElement>("section, main");
    isUnderWay.current = true;
    setIsBusy(true);
    setRefusal(null);
    try {
      await work();
    } catch (error) {
      setRefusal(error as Refusal);
    }
    await client.invalidateQueries({ queryKey: ["polled"] });
    isUnderWay.current = false;
    setIsBusy(false);
    requestAnimationFrame(() => keepFocusNear(surroundings));
  }

  return { run, isBusy, refusal };
}

/** For when the work has taken away the button that started it. */
function keepFocusNear(surroundings: HTMLElement | null | undefined): void {
  if (document.activeElement === document.body) surroundings?.focus({ preventScroll: true });
}

/** Draws the component again each second, for a time that counts up. */
export function useTicking(isOn: boolean): void {
  const [, tick] = useReducer((count: number) => count + 1, 0);
  useEffect(() => {
    if (!isOn) return;
    const timer = setInterval(tick, 1000);
    return () => clearInterval(timer);
  }, [isOn]);
}
