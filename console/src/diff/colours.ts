// Syntax colours for a file's lines.

import { type HunkData, type HunkTokens, markEdits, tokenize } from "react-diff-view";
import { refractor } from "refractor";
import docker from "refractor/docker";
import jsx from "refractor/jsx";
import toml from "refractor/toml";
import tsx from "refractor/tsx";

for (const language of [docker, jsx, toml, tsx]) refractor.register(language);
refractor.alias({
  c: "h",
  cpp: ["cc", "cxx", "hpp"],
  javascript: ["mjs", "cjs"],
  rust: "rs",
  typescript: ["mts", "cts"],
});

/** Past this many characters the lines stay plain, since some grammars take quadratic time. */
const COLOUR_LIMIT = 60_000;
const LONGEST_COLOURED_LINE = 1000;
/** Finding the changed words within lines is slower still. */
const EDITS_LIMIT = 10_000;

// The diff's library wants the list of nodes, and refractor gives their root.
const highlighter = {
  highlight: (text: string, language: string) => refractor.highlight(text, language).children,
} as unknown as typeof refractor;

export function coloursOf(path: string, hunks: HunkData[]): HunkTokens | null {
  const lengths = hunks.flatMap((hunk) => hunk.changes.map((change) => change.content.length));
  const length = lengths.reduce((total, one) => total + one, 0);
  if (length > COLOUR_LIMIT || lengths.some((one) => one > LONGEST_COLOURED_LINE)) return null;

  const enhancers = length < EDITS_LIMIT ? [markEdits(hunks, { type: "block" })] : [];
  const language = path.toLowerCase().split(/[./]/).at(-1) ?? "";
  if (!refractor.listLanguages().includes(language)) return tokenize(hunks, { enhancers });
  return tokenize(hunks, { highlight: true, refractor: highlighter, language, enhancers });
}
