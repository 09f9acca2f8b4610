import assert from "node:assert/strict";
import { test } from "node:test";
import { markdownToHtml } from "./markdown.ts";

test("markup, images and links to anything but the web stay text", () => {
  const html = markdownToHtml(
    "<script>a</script> ![b](data:image/png;base64,AA) [c](javascript:alert(1)) [d](#/traces/t) **e**",
  );
  assert.deepEqual(html.match(/<\w+/g), ["<p", "<strong"]);
});

test("a link opens apart from the Console, and shows where it leads", () => {
  assert.equal(
    markdownToHtml('[a](https://b.example "safe")'),
    '<p><a href="https://b.example" title="https://b.example" target="_blank" rel="noreferrer noopener">a</a></p>\n',
  );
});
