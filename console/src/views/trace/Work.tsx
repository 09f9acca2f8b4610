// A trace's tasks and runs, oldest first.

import type { ReactNode } from "react";
import { link } from "../../address.ts";
import type { Run, Task, TraceDetails } from "../../api/types.ts";
import { clip, cost } from "../../format.ts";
import { Card, Chip, Empty, Fold, Loaded, Printed, Problem, Some } from "../../parts/basics.tsx";
import { Prose } from "../../parts/Prose.tsx";
import { Attempts, Duration, RefusedHosts, stateOf, titleOf } from "../../parts/runs.tsx";
import { AddTask, TaskButtons } from "../../parts/tasks.tsx";
import { useRunDetails } from "../run/RunView.tsx";

const MOST_RUNS = 20;
/** The newest few runs start unfolded. */
const OPEN_RUNS = 3;

export function Tasks({ trace }: { trace: TraceDetails }): ReactNode {
  const isGate = (task: Task) => Number(task.review === "final");
  const tasks = trace.tasks.toSorted(
    (one, other) => isGate(one) - isGate(other) || Date.parse(one.createdAt) - Date.parse(other.createdAt),
  );
  return (
    <Card title="Tasks" count={tasks.length} tools={<AddTask traceId={trace.traceId} />}>
      {tasks.length === 0 && <Empty>This trace has no tasks.</Empty>}
      <Some of={tasks} atFirst={12}>
        {(task) => <TaskItem key={task.taskId} task={task} />}
      </Some>
    </Card>
  );
}

function TaskItem({ task }: { task: Task }): ReactNode {
  const notes = [task.bee, task.waitsFor ? `waits for ${task.waitsFor}` : clip(task.summary ?? "", 300)];
  return (
    <li className="item">
      <Chip name={task.status} />
      <div>
        <Fold label={<span className="clipped">{task.title || task.taskId}</span>}>
          <code className="muted">{task.taskId}</code>
          {task.body && <Printed text={task.body} />}
          {task.summary && <Prose text={task.summary} />}
        </Fold>
        <small className="clipped">{notes.filter(Boolean).join(" · ")}</small>
      </div>
      <TaskButtons task={task} />
    </li>
  );
}

export function Runs({ trace }: { trace: TraceDetails }): ReactNode {
  const shown = trace.runs.slice(0, MOST_RUNS).toReversed();
  const all = <a href={link(["runs"], { trace: trace.traceId })}>The earlier ones</a>;
  return (
    <Card title="Runs" count={trace.runCount} tools={trace.runCount > MOST_RUNS && all}>
      {shown.length === 0 && <Empty>Nothing has run yet.</Empty>}
      <ul className="items">
        {shown.map((run, position) => (
          <li key={run.agentId}>
            <Fold label={<RunLine run={run} />} startsOpen={position >= shown.length - OPEN_RUNS}>
              <RunProof id={run.agentId} />
            </Fold>
          </li>
        ))}
      </ul>
    </Card>
  );
}

function RunLine({ run }: { run: Run }): ReactNode {
  return (
    <>
      <Chip name={stateOf(run)} />
      <b>{run.bee}</b>
      <span className="clipped">{titleOf(run)}</span>
      <span className="spacer" />
      <span className="muted unbroken">
        <Duration of={run} /> · {cost(run)}
      </span>
    </>
  );
}

function RunProof({ id }: { id: string }): ReactNode {
  return (
    <Loaded answer={useRunDetails(id)}>
      {({ outcome }) => (
        <div className="stack indented">
          {outcome?.summary && <Prose text={clip(outcome.summary, 2000)} />}
          <Problem of={outcome?.error?.split("\n", 1)[0]} />
          {outcome && <Attempts outcome={outcome} />}
          {outcome && <RefusedHosts outcome={outcome} />}
          <a href={link(["runs", id])}>{outcome ? "Its messages and its own changes" : "Follow it"}</a>
        </div>
      )}
    </Loaded>
  );
}
