import assert from "node:assert/strict";
import { test } from "node:test";
import type { Message } from "../../api/types.ts";
import { entriesOf } from "./entries.ts";

function shown(...messages: Message[]) {
  const entries = entriesOf(messages.map((message, at) => ({ at, cut: false, message })));
  return entries.map((entry) => (entry.kind === "tool" ? [entry.tool, entry.result?.output] : entry.text));
}

test("fragments are joined, and separate messages are not", () => {
  const entries = shown(
    { type: "text", content: "One" },
    { type: "status", status: "running" },
    { type: "text", content: " more." },
    { type: "text", content: "Two.", newParagraph: true },
  );
  assert.deepEqual(entries, ["One more.", "Two."]);
});

test("a result goes with its call, or stands alone if that is in an earlier window", () => {
  const entries = shown(
    { type: "tool-use", tool: "a", callId: "1", input: {} },
    { type: "tool-use", tool: "b", callId: "2", input: {} },
    { type: "tool-result", tool: "c", callId: "0", output: "early", isError: false },
    { type: "tool-result", tool: "a", callId: "1", output: "done", isError: false },
  );
  assert.deepEqual(entries, [
    ["a", "done"],
    ["b", undefined],
    ["c", "early"],
  ]);
});
