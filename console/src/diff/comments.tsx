// A person's comments on lines, which stay in the browser until the work is sent back.

import { type ReactNode, useEffect, useRef } from "react";
import type { ChangeData } from "react-diff-view";
import { Button } from "../parts/controls.tsx";

/** As the API takes it. */
export interface Comment {
  path: string;
  line: number;
  removed: boolean;
  code: string;
  text: string;
}

export interface Comments {
  all: Comment[];
  replace: (all: Comment[]) => void;
}

export function commentOn(path: string, change: ChangeData): Comment {
  const line = change.type === "normal" ? change.newLineNumber : change.lineNumber;
  return { path, line, removed: change.type === "delete", code: change.content, text: "" };
}

/** A line that has changed since it got its comment is another line. */
export function isSameLine(one: Comment, other: Comment): boolean {
  return (
    one.path === other.path &&
    one.line === other.line &&
    one.removed === other.removed &&
    one.code === other.code
  );
}

export function CommentBox(props: { comment: Comment; comments: Comments; onLeave?: () => void }): ReactNode {
  const { comment, comments, onLeave } = props;
  const box = useRef<HTMLTextAreaElement>(null);
  const isNew = useRef(comment.text === "");
  useEffect(() => {
    if (isNew.current) box.current?.focus();
  }, []);

  function write(text: string): void {
    comments.replace(comments.all.map((other) => (other === comment ? { ...comment, text } : other)));
  }

  function remove(): void {
    onLeave?.();
    comments.replace(comments.all.filter((other) => other !== comment));
  }

  function leave(): void {
    if (comment.text.trim() === "") remove();
    else onLeave?.();
  }

  return (
    <div className="line-comment">
      <textarea
        ref={box}
        aria-label={`Your comment on line ${comment.line}`}
        placeholder="What should change here?"
        rows={2}
        value={comment.text}
        onChange={(event) => write(event.target.value)}
        onKeyDown={(event) => event.key === "Escape" && leave()}
      />
      <Button onPress={remove}>Remove</Button>
    </div>
  );
}
