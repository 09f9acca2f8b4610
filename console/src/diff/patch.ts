// Reading git's patch. A file's lines are parsed only when it is shown.

import { parsePatch } from "diff";
import type { ChangeData, HunkData } from "react-diff-view";

const FILE_START = "diff --git ";

/** By git's mode. */
const NATURES = new Map([
  ["100755", "executable"],
  ["120000", "symbolic link"],
  ["160000", "submodule"],
]);

export interface ChangedFile {
  /** Its position in the patch. A link that becomes a file has its path twice. */
  position: number;
  path: string;
  /** Its path before, if it was renamed. */
  from: string | null;
  kind: "added" | "deleted" | "renamed" | "changed";
  isBinary: boolean;
  /** What it is, unless it is an ordinary file. */
  nature: string | undefined;
  /** Such as `100644 → 100755`. */
  modes: string | null;
  added: number;
  removed: number;
  /** Its hunks, as the patch has them. */
  body: string;
}

export function filesOf(patch: string): ChangedFile[] {
  // Every line of a file's content has a sign before it, so none can look like this.
  const parts = `\n${patch}`.split(`\n${FILE_START}`).slice(1);
  return parts.map((part, position) => readFile(`${FILE_START}${part}\n`, position));
}

function readFile(part: string, position: number): ChangedFile {
  const bodyStart = part.search(/\n(@@ |GIT binary patch)/);
  const head = bodyStart < 0 ? part : part.slice(0, bodyStart + 1);
  const rest = part.slice(head.length);
  const body = rest.startsWith("@@ ") ? rest : "";
  const [header] = parsePatch(head);
  const oldPath = withoutSide(header?.oldFileName);
  const newPath = withoutSide(header?.newFileName);

  let kind: ChangedFile["kind"] = "changed";
  if (header?.isCreate) kind = "added";
  if (header?.isDelete) kind = "deleted";
  if (header?.isRename) kind = "renamed";
  return {
    position,
    path: kind === "deleted" ? oldPath : newPath,
    from: kind === "renamed" ? oldPath : null,
    kind,
    isBinary: Boolean(header?.isBinary) || rest !== body,
    nature: NATURES.get(header?.newMode ?? /\n(?:index \S+|deleted file mode) (\d+)\n/.exec(head)?.[1] ?? ""),
    modes: header?.oldMode && header.newMode ? `${header.oldMode} → ${header.newMode}` : null,
    added: occurrences(body, "\n+"),
    removed: occurrences(body, "\n-"),
    body,
  };
}

function withoutSide(name = ""): string {
  return name.replace(/^[ab]\//, "");
}

function occurrences(text: string, piece: string): number {
  let found = 0;
  for (let at = text.indexOf(piece); at >= 0; at = text.indexOf(piece, at + 1)) found += 1;
  return found;
}

export interface Lines {
  hunks: HunkData[];
  hasMore: boolean;
}

/** The first `limit` lines of a file's hunks. `show` gives the text to show for a line's content. */
export function linesOf(body: string, limit: number, show: (content: string) => string): Lines {
  const lines = body.split("\n", limit + 2).filter(Boolean);
  const hunks: HunkData[] = [];
  for (const line of lines.slice(0, limit)) {
    const header = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    const hunk = hunks.at(-1);
    if (header) {
      const [oldStart, newStart] = [Number(header[1]), Number(header[2])];
      hunks.push({ content: show(line), oldStart, newStart, oldLines: 0, newLines: 0, changes: [] });
    } else if (line.startsWith("\\")) {
      const last = hunk?.changes.at(-1);
      if (last) last.content += " ‹no newline at the end›";
    } else if (hunk) {
      addLine(hunk, line.charAt(0), show(line.slice(1)));
    }
  }
  return { hunks, hasMore: lines.length > limit };
}

function addLine(hunk: HunkData, sign: string, content: string): void {
  const oldLineNumber = hunk.oldStart + hunk.oldLines;
  const newLineNumber = hunk.newStart + hunk.newLines;
  let change: ChangeData = { type: "normal", isNormal: true, oldLineNumber, newLineNumber, content };
  if (sign === "+") change = { type: "insert", isInsert: true, lineNumber: newLineNumber, content };
  if (sign === "-") change = { type: "delete", isDelete: true, lineNumber: oldLineNumber, content };
  hunk.changes.push(change);
  if (sign !== "+") hunk.oldLines += 1;
  if (sign !== "-") hunk.newLines += 1;
}
