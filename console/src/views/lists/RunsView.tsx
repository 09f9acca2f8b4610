import type { ReactNode } from "react";
import { link } from "../../address.ts";
import type { Run } from "../../api/types.ts";
import { cost, lines, time, words } from "../../format.ts";
import { Chip, Heading } from "../../parts/basics.tsx";
import { Duration, stateOf, titleOf } from "../../parts/runs.tsx";
import type { Column } from "../../parts/Table.tsx";
import { List, useFiltered } from "./List.tsx";

const STATUSES = ["running", "completed", "failed", "timeout", "cancelled"];

export const RUN_COLUMNS: Column<Run>[] = [
  { title: "Status", look: "bare", cell: (run) => <Chip name={stateOf(run)} /> },
  { title: "Task", look: "main", cell: (run) => <TaskOfRun run={run} /> },
  { title: "Bee", cell: (run) => run.bee },
  { title: "Trace", cell: (run) => <TraceLink traceId={run.traceId} /> },
  { title: "Lines", look: "figure", cell: (run) => (run.changed?.files ? lines(run.changed) : "–") },
  { title: "Cost", look: "figure", cell: cost },
  { title: "Took", look: "figure", cell: (run) => <Duration of={run} /> },
  { title: "Started", look: "figure", cell: (run) => time(run.startedAt) },
];

export function RunsView(): ReactNode {
  const answer = useFiltered<Run>("runs");
  return (
    <>
      <Heading title="Runs">
        <a className="button primary" href={link(["bees"])}>
          Start a run
        </a>
      </Heading>
      <List
        noun="run"
        answer={answer}
        statuses={STATUSES}
        columns={RUN_COLUMNS}
        keyOf={(run) => run.agentId}
      />
    </>
  );
}

function TaskOfRun({ run }: { run: Run }): ReactNode {
  const trouble = [run.cause && words(run.cause), run.error].filter(Boolean).join(": ");
  return (
    <>
      <a className="clipped" href={link(["runs", run.agentId])}>
        {titleOf(run)}
      </a>
      {trouble && <small className="clipped">{trouble}</small>}
    </>
  );
}

export function TraceLink({ traceId }: { traceId: string }): ReactNode {
  return (
    <a className="id clipped" href={link(["traces", traceId])} title={traceId}>
      {traceId}
    </a>
  );
}
