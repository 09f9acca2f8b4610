import { type ReactNode, useState } from "react";
import { link } from "../../address.ts";
import { type Answer, QUICKLY, SLOWLY, useColony, usePolled, useSnapshot } from "../../api/hooks.ts";
import type { TraceDetails, TraceDiff } from "../../api/types.ts";
import { Changes } from "../../diff/Changes.tsx";
import type { Comment } from "../../diff/comments.tsx";
import { compact, cost, count, time, tokensOf } from "../../format.ts";
import { Budget } from "../../parts/Budget.tsx";
import { Card, Empty, Facts, Heading, Loaded } from "../../parts/basics.tsx";
import { Button } from "../../parts/controls.tsx";
import { NoReactor } from "../../parts/tasks.tsx";
import { useStored } from "../../stored.ts";
import { Artifacts, Events } from "./Records.tsx";
import { isOpen, type Review, type Verdict, VerdictButtons, VerdictDialog } from "./verdicts.tsx";
import { Runs, Tasks } from "./Work.tsx";

export function TraceView({ id }: { id: string }): ReactNode {
  const root = useColony().data?.root;
  const answer = usePolled<TraceDetails>(["traces", id], {}, (trace) => (trace?.busy ? QUICKLY : SLOWLY));
  return <Loaded answer={answer}>{(trace) => root && <TracePage trace={trace} root={root} />}</Loaded>;
}

/** It changes whenever a run of the trace starts or ends. */
function versionOf(trace: TraceDetails): string {
  return `${trace.runCount} ${trace.runs.filter((run) => run.finishedAt).length}`;
}

function TracePage({ trace, root }: { trace: TraceDetails; root: string }): ReactNode {
  const [allComments, setAllComments] = useStored<Comment[]>(`comments on ${trace.traceId} in ${root}`, []);
  const [verdict, setVerdict] = useState<Verdict | null>(null);
  // It is about the trace as it was then, so it goes with the next run.
  const [notice, setNotice] = useState({ text: "", version: "" });

  // The diff changes only when the person asks, so what they merge is what they have read.
  const [seen, setSeen] = useState({ version: versionOf(trace), round: 0 });
  const diff = useSnapshot<TraceDiff>(["traces", trace.traceId, "diff"], seen.round);
  const reloadDiff = () => setSeen({ version: versionOf(trace), round: seen.round + 1 });
  const isOutdated = seen.version !== versionOf(trace);
  if (isOutdated && (diff.error || diff.data?.files.length === 0)) reloadDiff();

  const review: Review = {
    trace,
    diff: diff.data,
    comments: { all: allComments, replace: setAllComments },
    reloadDiff,
    tell: (text) => setNotice({ text, version: versionOf(trace) }),
  };
  const written = allComments.filter((comment) => comment.text.trim());
  return (
    <>
      <Heading title={trace.title || trace.traceId} chip={trace.state}>
        <VerdictButtons review={review} onChoose={setVerdict} />
      </Heading>
      {verdict && <VerdictDialog verdict={verdict} review={review} onClose={() => setVerdict(null)} />}
      <output className="notice">
        {trace.busy
          ? `The Console is at work: ${trace.busy}`
          : notice.version === versionOf(trace) && notice.text}
      </output>
      <TraceFacts trace={trace} target={diff.data?.target} />
      <NoReactor tasks={trace.tasks} />
      {isOutdated && diff.data && (
        <p className="warning row">
          A run has started or ended since this diff was read.
          <Button onPress={reloadDiff}>Show the new diff</Button>
        </p>
      )}
      <div className="columns">
        <div className="stack">
          <Tasks trace={trace} />
          <Runs trace={trace} />
        </div>
        <div className="stack">
          <Events traceId={trace.traceId} />
          <Artifacts trace={trace} />
        </div>
      </div>
      <TraceChanges review={review} answer={diff} />
      {written.length > 0 && isOpen(trace) && (
        <div className="pending-comments">
          <span>{count(written.length, "comment")} not sent yet</span>
          <Button look="primary" onPress={() => setVerdict("send back")}>
            Send the work back
          </Button>
        </div>
      )}
    </>
  );
}

function TraceFacts({
  trace,
  target,
}: {
  trace: TraceDetails;
  target: string | null | undefined;
}): ReactNode {
  const { pullRequest } = trace;
  const isOnTheWeb = /^https?:\/\//.test(pullRequest ?? "");
  const facts = {
    Trace: <code>{trace.traceId}</code>,
    Branch: trace.branch && <code>{trace.branch}</code>,
    Target: target && <code>{target}</code>,
    Cost: cost(trace),
    Tokens: compact(tokensOf(trace.usage)),
    Changed: time(trace.updatedAt),
    "Pull request":
      pullRequest && isOnTheWeb ? (
        <a href={pullRequest} target="_blank" rel="noreferrer noopener">
          {pullRequest}
        </a>
      ) : (
        pullRequest
      ),
    Comparison: trace.comparison && (
      <a href={link(["comparisons", trace.comparison])}>See them side by side</a>
    ),
  };
  return (
    <div className="row spread">
      <Facts of={facts} />
      <div className="budgets">
        <Budget label="Budget" of={trace.budget} />
      </div>
    </div>
  );
}

function TraceChanges({ review, answer }: { review: Review; answer: Answer<TraceDiff> }): ReactNode {
  const { trace, comments } = review;
  const canComment = trace.worktree !== null;
  const tools = answer.data && (
    <>
      {canComment && <span className="muted">Press a line’s number to comment on it.</span>}
      <code className="muted">{answer.data.commit.slice(0, 10)}</code>
      <Button onPress={review.reloadDiff}>Reload</Button>
    </>
  );
  const hasNoBranch = answer.error && (!trace.branch || trace.state === "discarded");
  return (
    <Card title="Changes" tools={tools}>
      {hasNoBranch ? (
        <Empty>{trace.runCount > 0 ? answer.error?.message : "No bee has worked in this trace yet."}</Empty>
      ) : (
        <Loaded answer={answer}>
          {(diff) => <Changes of={diff} name="diff" comments={canComment ? comments : undefined} />}
        </Loaded>
      )}
    </Card>
  );
}
