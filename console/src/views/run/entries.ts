// Turns a run's messages into what a reader sees: whole paragraphs, and each tool call with its result.

import type { Message, PlacedMessage } from "../../api/types.ts";

interface Common {
  /** The offset of its first message. */
  at: number;
  /** Only the start of its text was sent. */
  cut: boolean;
}

export interface Words extends Common {
  kind: "text" | "thinking" | "stage" | "error" | "warning" | "log" | "steering";
  text: string;
}

export interface ToolCall extends Common {
  kind: "tool";
  tool: string;
  input?: unknown;
  result?: { output: string; isError: boolean };
}

export type Entry = Words | ToolCall;

/** How the launcher's log line starts for a person's words to a live run. */
const STEERING = "supplement: ";

export function entriesOf(messages: PlacedMessage[]): Entry[] {
  const entries: Entry[] = [];
  const openCalls = new Map<string, ToolCall>();
  for (const { at, cut, message } of messages) {
    if (message.type === "tool-use") {
      const call: ToolCall = { kind: "tool", at, cut, tool: message.tool, input: message.input };
      openCalls.set(message.callId, call);
      entries.push(call);
    } else if (message.type === "tool-result") {
      const known = openCalls.get(message.callId);
      const call: ToolCall = known ?? { kind: "tool", at, cut, tool: message.tool };
      call.result = { output: message.output, isError: message.isError };
      call.cut ||= cut;
      openCalls.delete(message.callId);
      if (!known) entries.push(call);
    } else {
      addWords(entries, { at, cut }, message);
    }
  }
  return entries;
}

function addWords(entries: Entry[], place: Common, message: Exclude<Message, { tool: string }>): void {
  if (message.type === "status") {
    if (message.detail) entries.push({ ...place, kind: "stage", text: message.detail });
    return;
  }
  if (message.type === "log" && message.content.startsWith(STEERING)) {
    entries.push({ ...place, kind: "steering", text: message.content.slice(STEERING.length) });
    return;
  }
  const kind = message.type === "log" && ["warn", "error"].includes(message.level) ? "warning" : message.type;
  const last = entries.at(-1);
  const startsAnew = message.type === "text" && message.newParagraph;
  if (last?.kind === kind && ["text", "thinking", "log"].includes(kind) && !startsAnew && !last.cut) {
    last.text += kind === "log" ? `\n${message.content}` : message.content;
    last.cut = place.cut;
  } else {
    entries.push({ ...place, kind, text: message.content });
  }
}
