import { memo, type ReactNode } from "react";
import { markdownToHtml } from "./markdown.ts";

/** Markdown that anyone may have written. */
export const Prose = memo(function Prose({ text }: { text: string }): ReactNode {
  return <div className="prose" dangerouslySetInnerHTML={{ __html: markdownToHtml(text) }} />;
});
