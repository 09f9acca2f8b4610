// An agent's Markdown as HTML that can do nothing.

import MarkdownIt from "markdown-it";

// Markup in the text is escaped. An image would be a request to an address of the agent's choice.
const markdown = new MarkdownIt({ html: false, breaks: true }).disable("image");

markdown.validateLink = (url: string): boolean => /^https?:\/\//i.test(url);

markdown.core.ruler.push("harmless", (state): void => {
  for (const block of state.tokens) {
    // The page's policy refuses a `style`, with which a table aligns its cells.
    block.attrs = block.attrs?.filter(([name]) => name !== "style") ?? null;
    for (const token of block.children ?? []) {
      if (token.type !== "link_open") continue;
      token.attrSet("target", "_blank");
      token.attrSet("rel", "noreferrer noopener");
      token.attrSet("title", token.attrGet("href") ?? "");
    }
  }
});

export function markdownToHtml(text: string): string {
  return markdown.render(text);
}
