import assert from "node:assert/strict";
import { test } from "node:test";
import { link, parseAddress } from "./address.ts";

test("any text survives in an address", () => {
  const text = "a/b?c#d&e=%f ж";
  const address = parseAddress(link(["traces", text], { q: text, page: null }));
  assert.deepEqual(address.path, ["traces", text]);
  assert.deepEqual([...address.query], [["q", text]]);
});

test("an address of version 1.0 leads to its bee", () => {
  assert.deepEqual(parseAddress("#builder").path, ["bees", "builder"]);
  assert.deepEqual(parseAddress("").path, []);
});
