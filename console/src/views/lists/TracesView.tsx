import type { ReactNode } from "react";
import { link } from "../../address.ts";
import type { Trace } from "../../api/types.ts";
import { cost, time } from "../../format.ts";
import { Chip, Heading } from "../../parts/basics.tsx";
import type { Column } from "../../parts/Table.tsx";
import { List, useFiltered } from "./List.tsx";

const STATES = [
  "waiting_review",
  "running",
  "queued",
  "planned",
  "failed",
  "blocked",
  "finished",
  "merged",
  "discarded",
  "killed",
];

const COLUMNS: Column<Trace>[] = [
  { title: "Status", look: "bare", cell: (trace) => <Chip name={trace.state} /> },
  { title: "Trace", look: "main", cell: (trace) => <TraceTitle trace={trace} /> },
  { title: "Tasks", look: "figure", cell: (trace) => trace.taskCount },
  { title: "Runs", look: "figure", cell: (trace) => trace.runCount },
  { title: "Cost", look: "figure", cell: cost },
  { title: "Changed", look: "figure", cell: (trace) => time(trace.updatedAt) },
];

export function TracesView(): ReactNode {
  const answer = useFiltered<Trace>("traces");
  return (
    <>
      <Heading title="Traces" />
      <List
        noun="trace"
        answer={answer}
        statuses={STATES}
        columns={COLUMNS}
        keyOf={(trace) => trace.traceId}
      />
    </>
  );
}

function TraceTitle({ trace }: { trace: Trace }): ReactNode {
  return (
    <>
      <a className="clipped" href={link(["traces", trace.traceId])}>
        {trace.title || trace.traceId}
      </a>
      <small className="clipped">{trace.traceId}</small>
    </>
  );
}
