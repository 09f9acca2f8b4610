// The parts of the API's answers that the page uses. Times are in RFC 3339.

import type { Page } from "./client.ts";

export interface Colony {
  root: string;
  slug: string;
  profile: string | null;
  profiles: string[];
  bees: string[];
  defaultBee: string;
  inGit: boolean;
  hasReactor: boolean;
  error: string | null;
}

export interface Usage {
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  costUsdTicks: number;
}

export interface Changed {
  files: number;
  added: number;
  removed: number;
}

export interface Run {
  agentId: string;
  traceId: string;
  bee: string;
  adapter: string;
  model: string | null;
  state: "queued" | "running" | "completed" | "failed" | "cancelled";
  reason: string | null;
  cause: string | null;
  retryAt: string | null;
  startedAt: string;
  finishedAt: string | null;
  usage: Usage;
  costUnknown: boolean;
  task: string;
  taskId: string | null;
  error: string | null;
  checksPassed: boolean | null;
  changed: Changed | null;
  branch: string | null;
  fallbackOf: string | null;
  runDir: string;
}

export interface RunDetails extends Run {
  profile: string;
  comparison: string | null;
  live: { usage: Usage; steerable: boolean; stopping: boolean } | null;
  outcome: Outcome | null;
  logs: string[];
}

export interface Outcome {
  agentId: string;
  traceId: string;
  status: string;
  summary: string;
  error: string | null;
  hint: string | null;
  warnings: string[];
  durationMs: number;
  usage: Usage;
  costUnknown: boolean;
  patch: string | null;
  changed: Changed | null;
  sandbox: { refusedHosts: string[] } | null;
  attempts: Attempt[];
}

export interface Attempt {
  kind: string;
  status: string;
  reason: string | null;
  cause: string | null;
  error: string | null;
  waitedMs: number;
  durationMs: number;
  checks: Check[];
}

export interface Check {
  command: string[];
  passed: boolean;
  durationMs: number;
}

export interface Comparison {
  ended: (Outcome & { profile: string; winner: boolean })[];
  running: Run[];
}

export type Message =
  | { type: "text"; content: string; newParagraph?: boolean }
  | { type: "thinking"; content: string }
  | { type: "tool-use"; tool: string; callId: string; input: unknown }
  | { type: "tool-result"; tool: string; callId: string; output: string; isError: boolean }
  | { type: "status"; status: string; detail?: string }
  | { type: "error"; content: string }
  | { type: "log"; level: string; content: string };

export interface PlacedMessage {
  at: number;
  cut: boolean;
  message: Message;
}

export interface MessageWindow {
  messages: PlacedMessage[];
  earlier: number | null;
  later: number | null;
  size: number;
}

export interface Task {
  traceId: string;
  taskId: string;
  title: string;
  body: string | null;
  status: string;
  bee: string;
  review: "none" | "required" | "final";
  waitsFor: string | null;
  summary: string | null;
  createdAt: string;
  updatedAt: string;
}

export interface Trace {
  traceId: string;
  title: string;
  state: string;
  branch: string | null;
  worktree: string | null;
  pullRequest: string | null;
  taskCount: number;
  runCount: number;
  usage: Usage;
  costUnknown: boolean;
  updatedAt: string | null;
}

export interface TraceDetails extends Trace {
  tasks: Task[];
  /** Newest first. */
  runs: Run[];
  artifacts: Record<string, number>;
  budget: Allowance;
  comparison: string | null;
  busy: string | null;
}

export interface TraceEvent {
  id: string;
  seq: number;
  agentId: string;
  type: string;
  createdAt: string;
  payload: { kind: string } & Record<string, unknown>;
}

export interface Patch {
  patch: string;
  cut: boolean;
}

export interface TraceDiff extends Patch {
  branch: string;
  target: string | null;
  commit: string;
  files: string[];
}

export interface Amount {
  usdTicks: number;
  tokens: number;
}

export interface Allowance {
  spent: Amount;
  maxUsdTicks: number | null;
  maxTokens: number | null;
}

export interface Total {
  runs: number;
  completed: number;
  failed: number;
  cancelled: number;
  running: number;
  usage: Usage;
  costUnknown: boolean;
  changed: Changed;
}

export interface Group extends Total {
  key: string;
}

/** Something that waits, for a person or for anything else. */
export interface Pending {
  kind: string;
  traceId: string | null;
  taskId: string | null;
  agentId: string | null;
  task: string;
  message: string;
  action?: string;
}

export interface Series {
  step: "hour" | "day";
  starts: string[];
  cells: (Amount & { step: number; bee: string; model: string })[];
}

export interface Overview {
  total: Total;
  byBee: Group[];
  byModel: Group[];
  needsYou: Page<Pending>;
  running: Page<Run>;
  waiting: Page<Pending>;
  spending: Series;
  today: Allowance;
  dearestTraces: (Allowance & { traceId: string; task: string })[];
}

export interface Bee {
  role: string;
  adapter: string | null;
  model: string | null;
  errors: unknown[];
}

/** A value, and the layer and the line that set it. */
export interface Sourced {
  value: string | number | boolean | string[] | null;
  layer: string;
  file?: string;
  line?: number;
  via?: string;
}

export interface Attribution extends Sourced {
  overrode: Sourced[];
  alias?: Sourced & { name: string };
}

export interface Panel {
  adapter: { id: string; version: string; sha256: string; source: string; pinned: boolean };
  commandLine: string;
  warnings: string[];
  fields: string[];
  attribution: Record<string, Attribution>;
  intents: string[];
  canBeSteered: boolean;
}
