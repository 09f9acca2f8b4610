// What several views show of a run.

import type { ReactNode } from "react";
import { useSnapshot, useTicking } from "../api/hooks.ts";
import type { Attempt, Outcome, Run } from "../api/types.ts";
import { duration, durationOf, words } from "../format.ts";
import { Chip, Fold, Loaded, Printed } from "./basics.tsx";

const TIME_LIMITS = ["timeout", "idle", "tool", "first_progress", "handshake"];

const ATTEMPT_KINDS: Record<string, string> = {
  first: "first try",
  relaunch: "started again",
  fresh_session: "in a fresh session",
  repair: "repair",
  wait: "after a limit",
};

export function stateOf(run: Run): string {
  if (!run.finishedAt && run.cause) return "waiting";
  return TIME_LIMITS.includes(run.reason ?? "") ? "timeout" : run.state;
}

export function titleOf(run: Run): string {
  return run.task.trim().split("\n", 1)[0] || `A run of ${run.bee}`;
}

export function Duration({ of }: { of: Run }): ReactNode {
  useTicking(!of.finishedAt);
  return durationOf(of);
}

/** Each start of the agent, with its checks. The output of the check that failed the run is open. */
export function Attempts({ outcome }: { outcome: Outcome }): ReactNode {
  const numbered = outcome.attempts.map((attempt, position) => ({ attempt, position }));
  return (
    <ol className="attempts">
      {numbered.map(({ attempt, position }) => (
        <li key={position}>
          <AttemptLine attempt={attempt} position={position} />
          <Checks
            runId={outcome.agentId}
            attempt={attempt}
            position={position}
            isLast={position === numbered.length - 1}
          />
        </li>
      ))}
    </ol>
  );
}

function AttemptLine({ attempt, position }: { attempt: Attempt; position: number }): ReactNode {
  const notes = [ATTEMPT_KINDS[attempt.kind] ?? attempt.kind, duration(attempt.durationMs)];
  if (attempt.waitedMs > 0) notes.push(`waited ${duration(attempt.waitedMs)}`);
  const why = attempt.cause ?? attempt.reason;
  if (why) notes.push(words(why));
  return (
    <div className="row">
      <b>Attempt {position + 1}</b>
      <Chip name={attempt.status} />
      <span className="muted">{notes.join(" · ")}</span>
    </div>
  );
}

function Checks(props: { runId: string; attempt: Attempt; position: number; isLast: boolean }): ReactNode {
  const numbered = props.attempt.checks.map((check, number) => ({ check, number }));
  return numbered.map(({ check, number }) => (
    <Fold
      key={number}
      startsOpen={props.isLast && !check.passed}
      label={
        <>
          <Chip name={check.passed ? "passed" : "failed"} />
          <code className="clipped">{check.command.join(" ")}</code>
          <span className="muted">{duration(check.durationMs)}</span>
        </>
      }
    >
      <Output path={["runs", props.runId, "checks", String(props.position), String(number)]} />
    </Fold>
  ));
}

export function Output({ path }: { path: string[] }): ReactNode {
  const answer = useSnapshot<{ output: string }>(path);
  return <Loaded answer={answer}>{({ output }) => <Printed text={output} />}</Loaded>;
}

export function RefusedHosts({ outcome }: { outcome: Outcome }): ReactNode {
  const hosts = outcome.sandbox?.refusedHosts ?? [];
  if (hosts.length === 0) return null;
  return (
    <p className="warning">
      The sandbox refused these hosts: <code>{hosts.join(", ")}</code>. To allow one, list it under{" "}
      <code>sandbox.network</code> in the bee’s params.
    </p>
  );
}
