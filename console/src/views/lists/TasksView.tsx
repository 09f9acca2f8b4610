import type { ReactNode } from "react";
import { link } from "../../address.ts";
import type { Task } from "../../api/types.ts";
import { clip, time } from "../../format.ts";
import { Chip, Heading } from "../../parts/basics.tsx";
import type { Column } from "../../parts/Table.tsx";
import { AddTask, NoReactor, TaskButtons } from "../../parts/tasks.tsx";
import { List, useFiltered } from "./List.tsx";
import { TraceLink } from "./RunsView.tsx";

const STATUSES = [
  "planned",
  "ready",
  "running",
  "waiting_review",
  "completed",
  "failed",
  "blocked",
  "cancelled",
];

const COLUMNS: Column<Task>[] = [
  { title: "Status", look: "bare", cell: (task) => <Chip name={task.status} /> },
  { title: "Task", look: "main", cell: (task) => <TaskTitle task={task} /> },
  { title: "Bee", cell: (task) => task.bee || "–" },
  { title: "Trace", cell: (task) => <TraceLink traceId={task.traceId} /> },
  { title: "Changed", look: "figure", cell: (task) => time(task.updatedAt) },
  { title: "Actions", look: "bare", cell: (task) => <TaskButtons task={task} /> },
];

export function TasksView(): ReactNode {
  const answer = useFiltered<Task>("tasks");
  return (
    <>
      <Heading title="Tasks">
        <AddTask />
      </Heading>
      <NoReactor tasks={answer.data?.items ?? []} />
      <List
        noun="task"
        answer={answer}
        statuses={STATUSES}
        columns={COLUMNS}
        keyOf={(task) => `${task.traceId}/${task.taskId}`}
      />
    </>
  );
}

function TaskTitle({ task }: { task: Task }): ReactNode {
  const note = task.waitsFor ? `waits for ${task.waitsFor}` : task.summary;
  return (
    <>
      <a className="clipped" href={link(["traces", task.traceId])}>
        {task.title || task.taskId}
      </a>
      {note && <small className="clipped">{clip(note, 300)}</small>}
    </>
  );
}
