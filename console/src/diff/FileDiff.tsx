import { type KeyboardEvent, type ReactNode, useCallback, useMemo, useRef, useState } from "react";
import { type ChangeData, Decoration, Diff, type GutterOptions, getChangeKey, Hunk } from "react-diff-view";
import { unmasked } from "../format.ts";
import { Empty } from "../parts/basics.tsx";
import { coloursOf } from "./colours.ts";
import { CommentBox, type Comments, commentOn, isSameLine } from "./comments.tsx";
import { type ChangedFile, linesOf } from "./patch.ts";

const FIRST_LINES = 200;
const MORE_LINES = 1000;
const LONGEST_LINE = 5000;

export function showLine(content: string): string {
  const rest = content.length - LONGEST_LINE;
  if (rest <= 0) return unmasked(content);
  return `${unmasked(content.slice(0, LONGEST_LINE).toWellFormed())} ‹cut: ${rest} more characters›`;
}

/** With `comments`, each line's number is a button that starts one. The arrow keys move between them. */
export function FileDiff({ file, comments }: { file: ChangedFile; comments?: Comments }): ReactNode {
  const [limit, setLimit] = useState(FIRST_LINES);
  const { hunks, hasMore } = useMemo(() => linesOf(file.body, limit, showLine), [file, limit]);
  const tokens = useMemo(() => coloursOf(file.path, hunks), [file, hunks]);
  const box = useRef<HTMLDivElement>(null);

  // The gutter reads the comments through this, so that typing one does not draw every line again.
  const latest = useRef(comments);
  latest.current = comments;
  const renderGutter = useCallback(
    ({ change, side, renderDefault }: GutterOptions): ReactNode => {
      const ownSide = change.type === "delete" ? "old" : "new";
      if (!latest.current || side !== ownSide) return renderDefault();
      const blank = commentOn(file.path, change);
      return (
        <button
          type="button"
          data-line={getChangeKey(change)}
          tabIndex={change === hunks[0]?.changes[0] ? 0 : -1}
          aria-label={`Comment on ${blank.removed ? "removed " : ""}line ${blank.line}`}
          onKeyDown={moveBetweenLines}
          onClick={() => {
            const all = latest.current?.all ?? [];
            if (!all.some((other) => isSameLine(other, blank))) latest.current?.replace([...all, blank]);
          }}
        >
          {blank.line}
        </button>
      );
    },
    [file, hunks],
  );

  function widgetOf(change: ChangeData): ReactNode {
    const blank = commentOn(file.path, change);
    const comment = comments?.all.find((other) => isSameLine(other, blank));
    if (!comments || !comment) return null;
    const focusTheLine = () =>
      box.current?.querySelector<HTMLElement>(`[data-line="${getChangeKey(change)}"]`)?.focus();
    return <CommentBox comment={comment} comments={comments} onLeave={focusTheLine} />;
  }

  if (file.isBinary) return <Empty>This is a binary file.</Empty>;
  if (hunks.length === 0) return <Empty>No line has changed.</Empty>;
  const hasComments = comments?.all.some((comment) => comment.path === file.path);
  const changes = hasComments ? hunks.flatMap((hunk) => hunk.changes) : [];
  const widgets = Object.fromEntries(changes.map((change) => [getChangeKey(change), widgetOf(change)]));
  return (
    <div ref={box}>
      <Diff
        viewType="unified"
        diffType="modify"
        hunks={hunks}
        tokens={tokens}
        widgets={widgets}
        renderGutter={renderGutter}
      >
        {(all) =>
          all.flatMap((hunk) => [
            <Decoration key={`head ${hunk.content}`}>{hunk.content}</Decoration>,
            <Hunk key={hunk.content} hunk={hunk} />,
          ])
        }
      </Diff>
      {hasMore && (
        <button type="button" className="more" onClick={() => setLimit(limit + MORE_LINES)}>
          Show more lines
        </button>
      )}
    </div>
  );
}

function moveBetweenLines(event: KeyboardEvent<HTMLElement>): void {
  if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
  event.preventDefault();
  const table = event.currentTarget.closest("table");
  const buttons = [...(table?.querySelectorAll<HTMLElement>("[data-line]") ?? [])];
  const step = event.key === "ArrowDown" ? 1 : -1;
  buttons[buttons.indexOf(event.currentTarget) + step]?.focus();
}
