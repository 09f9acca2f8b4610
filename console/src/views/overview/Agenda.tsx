// What needs a person, what is running, and what waits.

import type { ReactNode } from "react";
import { link } from "../../address.ts";
import type { Page } from "../../api/client.ts";
import type { Pending, Run } from "../../api/types.ts";
import { Card, Chip, Empty, Some } from "../../parts/basics.tsx";
import { ActionButton } from "../../parts/controls.tsx";
import { Duration, titleOf } from "../../parts/runs.tsx";
import { AddEnergy, changeTask, NO_ENERGY } from "../../parts/tasks.tsx";

export function NeedsYou({ needs }: { needs: Page<Pending> }): ReactNode {
  // A task that needs only a reactor is listed with those that wait.
  const own = needs.items.filter(
    (need) => need.action !== "paseka run --until-idle" || need.kind !== "queued",
  );
  const queued = needs.items.length - own.length;
  return (
    <Card title="Needs you" count={needs.total - queued}>
      {needs.total === 0 && <Empty>Nothing needs you.</Empty>}
      {queued > 0 && (
        <p className="warning">
          Tasks are queued, and no reactor is running. <code>paseka run --until-idle</code> runs them.
        </p>
      )}
      <Some of={own} atFirst={8}>
        {(need) => (
          <Item key={keyOf(need)} of={need}>
            <Remedy need={need} />
          </Item>
        )}
      </Some>
      <Rest of={needs} section="traces" />
    </Card>
  );
}

export function Running({ runs }: { runs: Page<Run> }): ReactNode {
  return (
    <Card title="Running" count={runs.total}>
      {runs.total === 0 && <Empty>Nothing is running.</Empty>}
      <Some of={runs.items} atFirst={8}>
        {(run) => (
          <li key={run.agentId} className="item">
            <Chip name={run.state} />
            <div>
              <a className="clipped" href={link(["runs", run.agentId])}>
                {titleOf(run)}
              </a>
              <small className="clipped">{[run.bee, run.model].filter(Boolean).join(" · ")}</small>
            </div>
            <span className="muted">
              <Duration of={run} />
            </span>
          </li>
        )}
      </Some>
      <Rest of={runs} section="runs" />
    </Card>
  );
}

export function Waiting({ waiting }: { waiting: Page<Pending> }): ReactNode {
  return (
    <Card title="Waiting" count={waiting.total}>
      {waiting.total === 0 && <Empty>Nothing is waiting.</Empty>}
      <Some of={waiting.items} atFirst={6}>
        {(one) => <Item key={keyOf(one)} of={one} />}
      </Some>
      <Rest of={waiting} section="tasks" />
    </Card>
  );
}

function keyOf(one: Pending): string {
  return [one.kind, one.traceId, one.taskId, one.agentId].join("/");
}

/** A failure leads to its run, and anything else to its trace. */
function addressOf(one: Pending): string {
  if (one.agentId && ["failed", "limit"].includes(one.kind)) return link(["runs", one.agentId]);
  return one.traceId ? link(["traces", one.traceId]) : link(["tasks"]);
}

function Item({ of, children }: { of: Pending; children?: ReactNode }): ReactNode {
  return (
    <li className="item">
      <Chip name={of.kind} />
      <div>
        <a className="clipped" href={addressOf(of)}>
          {of.task || of.traceId || "The queue is held"}
        </a>
        <small className="clipped" title={of.message}>
          {of.message}
        </small>
        {["budget", "invite"].includes(of.kind) && <small>{of.action}</small>}
      </div>
      <div className="row buttons">{children}</div>
    </li>
  );
}

function Remedy({ need }: { need: Pending }): ReactNode {
  const { kind, traceId, taskId } = need;
  if (!traceId) return null;
  if (kind === "review") {
    return (
      <a className="button" href={addressOf(need)}>
        Review
      </a>
    );
  }
  if (need.message === NO_ENERGY) return <AddEnergy traceId={traceId} />;
  if (!taskId) return null;
  if (kind === "failed")
    return <ActionButton work={() => changeTask(traceId, taskId, "retry")}>Retry</ActionButton>;
  if (kind === "queued")
    return <ActionButton work={() => changeTask(traceId, taskId, "start")}>Start</ActionButton>;
  return null;
}

function Rest({ of, section }: { of: Page<unknown>; section: string }): ReactNode {
  if (of.total <= of.items.length) return null;
  return (
    <p className="muted">
      This list has the first {of.items.length}. The rest are among the{" "}
      <a href={link([section])}>{section}</a>.
    </p>
  );
}
