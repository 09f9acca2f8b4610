import assert from "node:assert/strict";
import { test } from "node:test";
import { duration, unmasked } from "./format.ts";

test("a duration keeps a unit that shows it", () => {
  const shown = [14, 999, 1000, 59_960, 125_000, 7_260_000].map(duration);
  assert.deepEqual(shown, ["14 ms", "999 ms", "1.0 s", "1 min 0 s", "2 min 5 s", "2 h 1 min"]);
});

test("characters that reorder or hide text are shown", () => {
  assert.equal(unmasked("a\u202eb\u001b[2J\tc\r\nж"), "a‹U+202E›b‹U+001B›[2J\tc␍\nж");
});
