// What can be done with a task, wherever it is shown.

import { type ReactNode, useState } from "react";
import { post } from "../api/client.ts";
import { useAction, useColony } from "../api/hooks.ts";
import type { Task } from "../api/types.ts";
import { useStored } from "../stored.ts";
import { ActionButton, Button, Checkbox, choicesOf, Dialog, Select, TextBox } from "./controls.tsx";

export const NO_ENERGY = "Honey reserve exhausted";
const TOP_UP = 5;

const REVIEWS = [
  { value: "none", label: "none" },
  { value: "required", label: "a person approves it" },
];

type Verb = "start" | "retry" | "cancel";

export function changeTask(traceId: string, taskId: string, verb: Verb): Promise<Task> {
  return post(["traces", traceId, "tasks", taskId, verb]);
}

export function AddEnergy({ traceId }: { traceId: string }): ReactNode {
  return (
    <ActionButton work={() => post(["traces", traceId, "energy"], { amount: TOP_UP })}>
      Add energy
    </ActionButton>
  );
}

export function TaskButtons({ task }: { task: Task }): ReactNode {
  if (task.review === "final") return null;
  const lacksEnergy = task.status === "blocked" && task.summary === NO_ENERGY;
  const canStart = task.status === "planned" && !task.waitsFor;
  const canRetry = ["failed", "blocked", "cancelled"].includes(task.status) && !lacksEnergy;
  const canCancel = !["completed", "cancelled", "skipped"].includes(task.status);
  const work = (verb: Verb) => () => changeTask(task.traceId, task.taskId, verb);
  return (
    <div className="row buttons">
      {canStart && <ActionButton work={work("start")}>Start</ActionButton>}
      {canRetry && <ActionButton work={work("retry")}>Retry</ActionButton>}
      {lacksEnergy && <AddEnergy traceId={task.traceId} />}
      {canCancel && <ActionButton work={work("cancel")}>Cancel</ActionButton>}
    </div>
  );
}

export function NoReactor({ tasks }: { tasks: Task[] }): ReactNode {
  const hasReactor = useColony().data?.hasReactor ?? true;
  if (hasReactor || !tasks.some((task) => task.status === "ready")) return null;
  return (
    <p className="warning">
      Tasks are queued, and no reactor is running. <code>paseka run --until-idle</code> runs them.
    </p>
  );
}

/** With no `traceId`, the task gets a trace of its own. */
export function AddTask({ traceId }: { traceId?: string }): ReactNode {
  const [isOpen, setIsOpen] = useState(false);
  return (
    <>
      <Button look={traceId ? undefined : "primary"} onPress={() => setIsOpen(true)}>
        Add a task
      </Button>
      {isOpen && <NewTask traceId={traceId} onClose={() => setIsOpen(false)} />}
    </>
  );
}

function NewTask({ traceId, onClose }: { traceId?: string; onClose: () => void }): ReactNode {
  const colony = useColony().data;
  const bees = colony?.bees ?? [];
  const action = useAction();
  const [body, setBody] = useStored(`new task in ${colony?.root}`, "");
  const [bee, setBee] = useState(bees.find((role) => role === colony?.defaultBee) ?? bees[0] ?? "");
  const [review, setReview] = useState("none");
  const [autorun, setAutorun] = useState(true);

  async function add(): Promise<void> {
    await post(["tasks"], { body, bee, review, autorun, trace: traceId });
    setBody("");
  }

  return (
    <Dialog title="Add a task" verb="Add" action={action} onSend={add} onClose={onClose}>
      <TextBox
        label="What is to be done? The first line is the title."
        rows={6}
        value={body}
        onChange={setBody}
      />
      <div className="row">
        <Select label="Bee" value={bee} choices={choicesOf(bees)} onChange={setBee} />
        <Select label="Review" value={review} choices={REVIEWS} onChange={setReview} />
        <Checkbox label="Queue it now" isOn={autorun} onChange={setAutorun} />
      </div>
    </Dialog>
  );
}
