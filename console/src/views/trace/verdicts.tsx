// What a person can decide about a trace. Each decision is confirmed in a dialog.

import { type ReactNode, useState } from "react";
import { post } from "../../api/client.ts";
import { type Action, useAction, useColony } from "../../api/hooks.ts";
import type { Task, TraceDetails, TraceDiff } from "../../api/types.ts";
import type { Comments } from "../../diff/comments.tsx";
import { clip, count } from "../../format.ts";
import { Button, Checkbox, choicesOf, Dialog, Select, TextBox } from "../../parts/controls.tsx";

export type Verdict = "send back" | "approve" | "merge" | "update" | "pull request" | "discard";

export interface Review {
  trace: TraceDetails;
  /** The diff that the page shows. */
  diff: TraceDiff | undefined;
  comments: Comments;
  reloadDiff: () => void;
  /** Says at the top of the page what has been done. */
  tell: (notice: string) => void;
}

interface DialogProps {
  review: Review;
  onClose: () => void;
}

function taskInReview(trace: TraceDetails, review: Task["review"]): Task | undefined {
  return trace.tasks.find((task) => task.status === "waiting_review" && task.review === review);
}

export function isOpen(trace: TraceDetails): boolean {
  return !["merged", "discarded"].includes(trace.state);
}

/** Why the trace's branch cannot be worked on now. */
function workUnderWay(trace: TraceDetails): string | null {
  return trace.runs.some((run) => !run.finishedAt)
    ? "A run of this trace is live. Wait for it, or stop it on its page."
    : null;
}

function obstacleToMerging(trace: TraceDetails): string | null {
  if (taskInReview(trace, "required")) return "A task waits for your review. Approve it first, or cancel it.";
  if (trace.tasks.some((task) => task.status === "ready"))
    return "A task is still queued. Let it run, or cancel it.";
  return workUnderWay(trace);
}

function Caution({ text }: { text: string | null | false }): ReactNode {
  return text ? <p className="warning">{text}</p> : null;
}

function unsent(review: Review): string | false {
  const written = review.comments.all.filter((comment) => comment.text.trim()).length;
  return written > 0 && `You have ${count(written, "comment")} that no bee has been sent.`;
}

export function VerdictButtons({
  review,
  onChoose,
}: {
  review: Review;
  onChoose: (verdict: Verdict) => void;
}): ReactNode {
  const { trace, diff } = review;
  if (!isOpen(trace)) return null;
  const hasOpenTasks = trace.tasks.some(
    (task) => !["completed", "cancelled", "skipped"].includes(task.status),
  );
  const hasChanges = Boolean(diff?.files.length);
  const needsApproval = Boolean(taskInReview(trace, "required"));
  const button = (verdict: Verdict, label: string, look?: "primary" | "danger") => (
    // Nothing is approved before the diff is on the page.
    <Button
      look={look}
      isOff={trace.busy !== null || (verdict === "approve" && Boolean(trace.branch) && !diff)}
      onPress={() => onChoose(verdict)}
    >
      {label}
    </Button>
  );
  return (
    <>
      {(trace.branch || hasOpenTasks) && button("discard", "Discard", "danger")}
      {trace.runCount > 0 && button("send back", "Send back")}
      {hasChanges && button("update", "Update")}
      {hasChanges &&
        button("pull request", trace.pullRequest ? "Update the pull request" : "Open a pull request")}
      {hasChanges && button("merge", "Merge", needsApproval ? undefined : "primary")}
      {needsApproval && button("approve", "Approve", "primary")}
    </>
  );
}

export function VerdictDialog({ verdict, ...props }: DialogProps & { verdict: Verdict }): ReactNode {
  switch (verdict) {
    case "send back":
      return <SendBack {...props} />;
    case "approve":
      return <Approve {...props} />;
    case "merge":
      return <Merge {...props} />;
    case "update":
      return <Update {...props} />;
    case "pull request":
      return <PullRequest {...props} />;
    case "discard":
      return <Discard {...props} />;
  }
}

/** The stage of long work, and the way out if the trace is no longer what the person saw. */
function Progress({ review, action, onClose }: DialogProps & { action: Action }): ReactNode {
  if (action.isBusy) return <output className="muted">{review.trace.busy ?? "Working"}…</output>;
  if (action.refusal?.reason === "conflict")
    return <p>The trace’s Update button can hand the conflicts to a bee.</p>;
  if (action.refusal?.reason !== "changed") return null;
  function lookAgain(): void {
    review.reloadDiff();
    onClose();
  }
  return (
    <div className="row">
      <Button onPress={lookAgain}>Show the new diff</Button>
    </div>
  );
}

function SendBack({ review, onClose }: DialogProps): ReactNode {
  const action = useAction();
  const [feedback, setFeedback] = useState("");
  const comments = review.comments.all.filter((comment) => comment.text.trim());

  async function send(): Promise<void> {
    await post(["traces", review.trace.traceId, "send-back"], { feedback, comments });
    review.comments.replace([]);
    review.tell("The work is sent back, and its bee is queued to apply your comments.");
  }

  return (
    <Dialog title="Send the work back" verb="Send back" action={action} onSend={send} onClose={onClose}>
      <TextBox label="What should change?" rows={4} value={feedback} onChange={setFeedback} />
      <ul className="items">
        {comments.map((comment) => (
          <li key={[comment.path, comment.line, comment.removed, comment.code].join()} className="row spread">
            <span>
              <code>
                {comment.path}:{comment.line}
              </code>{" "}
              {clip(comment.text, 200)}
            </span>
            <Button onPress={() => review.comments.replace(comments.filter((other) => other !== comment))}>
              Remove
            </Button>
          </li>
        ))}
      </ul>
    </Dialog>
  );
}

function Approve({ review, onClose }: DialogProps): ReactNode {
  const action = useAction();
  const [task] = useState(() => taskInReview(review.trace, "required"));

  async function approve(): Promise<void> {
    await post(["traces", review.trace.traceId, "tasks", task?.taskId ?? "", "approve"], {
      commit: review.diff?.commit,
    });
    review.tell("The task is approved.");
  }

  return (
    <Dialog title="Approve the task" verb="Approve" action={action} onSend={approve} onClose={onClose}>
      <p>“{task?.title}” is then completed, and the tasks that depend on it can start.</p>
      <Caution text={unsent(review)} />
      <Progress review={review} action={action} onClose={onClose} />
    </Dialog>
  );
}

interface Merged {
  target: string;
  commit: string | null;
  checks: string[];
  warnings: string[];
}

function Merge({ review, onClose }: DialogProps): ReactNode {
  const { trace, diff } = review;
  const action = useAction();
  const [squash, setSquash] = useState(false);
  const [message, setMessage] = useState("");
  const [allowProtected, setAllowProtected] = useState(false);

  async function merge(): Promise<void> {
    const gate = taskInReview(trace, "final");
    const route = gate ? ["tasks", gate.taskId, "approve"] : ["merge"];
    const terms = { commit: diff?.commit ?? "", squash, message, allowProtected };
    const merged = await post<Merged>(["traces", trace.traceId, ...route], terms);
    const result = merged.commit
      ? `Merged into ${merged.target} as ${merged.commit.slice(0, 10)}, after ${count(merged.checks.length, "check")}.`
      : `${merged.target} has all of this work already.`;
    review.tell([result, ...merged.warnings].join("\n"));
  }

  return (
    <Dialog title="Merge the trace" verb="Merge" action={action} onSend={merge} onClose={onClose}>
      <p>
        This merges the {count(diff?.files.length ?? 0, "file")} that you see here into{" "}
        <code>{diff?.target ?? "its target"}</code>. The checks run on the result first, and if one fails,
        nothing changes.
      </p>
      <Caution text={obstacleToMerging(trace)} />
      <Caution text={unsent(review)} />
      <TextBox
        label="The commit’s message, if not the trace’s title"
        rows={2}
        value={message}
        onChange={setMessage}
      />
      <Checkbox label="Squash it into one ordinary commit" isOn={squash} onChange={setSquash} />
      {(allowProtected || action.refusal?.reason === "protected") && (
        <Checkbox
          label="Accept the changes to protected files"
          isOn={allowProtected}
          onChange={setAllowProtected}
        />
      )}
      <Progress review={review} action={action} onClose={onClose} />
    </Dialog>
  );
}

function Update({ review, onClose }: DialogProps): ReactNode {
  const action = useAction();
  const bees = useColony().data?.bees ?? [];
  const [bee, setBee] = useState("");

  async function update(): Promise<void> {
    const path = ["traces", review.trace.traceId, "update"];
    const { target, commit } = await post<{ target: string; commit: string | null }>(path, {
      bee: bee || null,
    });
    review.reloadDiff();
    review.tell(
      commit
        ? `The trace now has the newer commits of ${target}.`
        : `The trace has all of ${target} already.`,
    );
  }

  return (
    <Dialog title="Update the trace" verb="Update" action={action} onSend={update} onClose={onClose}>
      <p>
        This brings the newer commits of <code>{review.diff?.target ?? "its target"}</code> into the trace.
      </p>
      <Caution text={!action.isBusy && workUnderWay(review.trace)} />
      <Select
        label="Conflicts go to"
        value={bee}
        choices={[{ value: "", label: "no bee" }, ...choicesOf(bees)]}
        onChange={setBee}
      />
      <Progress review={review} action={action} onClose={onClose} />
    </Dialog>
  );
}

interface Offered {
  created: boolean;
  warnings: string[];
}

function PullRequest({ review, onClose }: DialogProps): ReactNode {
  const action = useAction();

  async function offer(): Promise<void> {
    const path = ["traces", review.trace.traceId, "pr"];
    const offered = await post<Offered>(path, { commit: review.diff?.commit ?? "" });
    const result = offered.created ? "The pull request is open." : "The pull request is updated.";
    review.tell([result, ...offered.warnings].join("\n"));
  }

  return (
    <Dialog
      title="Offer the trace as a pull request"
      verb="Push"
      action={action}
      onSend={offer}
      onClose={onClose}
    >
      <p>
        This pushes <code>{review.diff?.branch}</code> to the repository’s remote, and opens or updates its
        pull request.
      </p>
      <Progress review={review} action={action} onClose={onClose} />
    </Dialog>
  );
}

function Discard({ review, onClose }: DialogProps): ReactNode {
  const action = useAction();

  async function discard(): Promise<void> {
    const { restore } = await post<{ restore: string | null }>(["traces", review.trace.traceId, "discard"]);
    review.reloadDiff();
    review.tell(
      restore ? `The trace is discarded. This brings its work back: ${restore}` : "The trace is discarded.",
    );
  }

  return (
    <Dialog
      title="Discard the trace"
      verb="Discard"
      look="danger"
      action={action}
      onSend={discard}
      onClose={onClose}
    >
      <p>
        Its open tasks are cancelled.{" "}
        {review.trace.branch
          ? "Its worktree and branch are removed. Its work is saved under refs/paseka/, but for the files that git ignores."
          : "It has no branch, so what it has changed in the colony’s root stays."}
      </p>
      <Caution text={workUnderWay(review.trace)} />
    </Dialog>
  );
}
