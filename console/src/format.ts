// Figures and names for people.

import type { Changed, Usage } from "./api/types.ts";

export const TICKS_PER_DOLLAR = 1e10;

export function dollars(ticks: number): string {
  const amount = ticks / TICKS_PER_DOLLAR;
  return `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;
}

/** A cost that is not known is never shown as nothing. */
export function cost(of: { usage: Usage; costUnknown: boolean }): string {
  const ticks = of.usage.costUsdTicks;
  if (ticks === 0) return of.costUnknown ? "unknown" : "–";
  return of.costUnknown ? `≥ ${dollars(ticks)}` : dollars(ticks);
}

export function tokensOf(usage: Usage): number {
  return usage.inputTokens + usage.outputTokens + usage.cacheReadTokens + usage.cacheWriteTokens;
}

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export function compact(number: number): string {
  return COMPACT.format(number);
}

export function count(number: number, noun: string): string {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function duration(milliseconds: number): string {
  if (milliseconds < 1000) return `${Math.max(0, Math.round(milliseconds))} ms`;
  if (milliseconds < 59_950) return `${(milliseconds / 1000).toFixed(1)} s`;
  const seconds = Math.round(milliseconds / 1000);
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min ${seconds % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** Until now, for a run that has not ended. */
export function durationOf(run: { startedAt: string; finishedAt: string | null }): string {
  const end = run.finishedAt ? Date.parse(run.finishedAt) : Date.now();
  return duration(end - Date.parse(run.startedAt));
}

const DAY_AND_TIME = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
});

export function time(timestamp: string | null): string {
  const milliseconds = Date.parse(timestamp ?? "");
  return Number.isNaN(milliseconds) ? "–" : DAY_AND_TIME.format(milliseconds);
}

export function size(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

export function lines(changed: Changed): string {
  return `+${changed.added.toLocaleString("en")} −${changed.removed.toLocaleString("en")}`;
}

/** `waiting_review` becomes `waiting review`. */
export function words(name: string): string {
  return name.replaceAll("_", " ");
}

export function clip(text: string, limit: number): string {
  return text.length > limit ? `${text.slice(0, limit).toWellFormed()}…` : text;
}

/** Shows the characters that could hide code from a reader, or make it read in another order. */
export function unmasked(text: string): string {
  return text.replace(/[^\P{Cc}\t\n]|[\p{Bidi_Control}\u200b\u2028\u2029\ufeff]/gu, (character) => {
    const code = character.codePointAt(0) ?? 0;
    return character === "\r" ? "␍" : `‹U+${code.toString(16).toUpperCase().padStart(4, "0")}›`;
  });
}
