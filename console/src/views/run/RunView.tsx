import { type ReactNode, useState } from "react";
import { link } from "../../address.ts";
import { post } from "../../api/client.ts";
import { QUICKLY, useAction, usePolled } from "../../api/hooks.ts";
import type { Outcome, RunDetails, Usage } from "../../api/types.ts";
import { RunChanges } from "../../diff/RunChanges.tsx";
import { clip, cost, time, words } from "../../format.ts";
import { Card, Facts, Fold, Heading, Loaded, Printed, Problem, useNearPaths } from "../../parts/basics.tsx";
import { Button, Form, Submit, TextBox } from "../../parts/controls.tsx";
import { Prose } from "../../parts/Prose.tsx";
import { Attempts, Duration, Output, RefusedHosts, stateOf, titleOf } from "../../parts/runs.tsx";
import { useStored } from "../../stored.ts";
import { Transcript } from "./Transcript.tsx";

export function useRunDetails(id: string) {
  return usePolled<RunDetails>(
    ["runs", id, "details"],
    {},
    (run) => !(run?.outcome && run.finishedAt) && QUICKLY,
  );
}

export function RunView({ id }: { id: string }): ReactNode {
  return <Loaded answer={useRunDetails(id)}>{(run) => <RunPage run={run} />}</Loaded>;
}

function RunPage({ run }: { run: RunDetails }): ReactNode {
  const stop = useAction();
  const [wasAskedToStop, setWasAskedToStop] = useState(false);
  const isLive = !run.finishedAt;
  const isStopping = isLive && ((wasAskedToStop && !stop.refusal) || Boolean(run.live?.stopping));
  const { outcome } = run;

  function askToStop(): void {
    setWasAskedToStop(true);
    stop.run(() => post(["runs", run.agentId, "stop"]));
  }

  return (
    <>
      <Heading title={clip(titleOf(run), 200)} chip={isStopping ? "stopping" : stateOf(run)}>
        {run.comparison && (
          <a className="button" href={link(["comparisons", run.comparison])}>
            Compare
          </a>
        )}
        <a className="button" href={link(["traces", run.traceId])}>
          Open the trace
        </a>
        {(isLive || wasAskedToStop) && (
          <Button look="danger" isOff={isStopping || !isLive} onPress={askToStop}>
            Stop
          </Button>
        )}
      </Heading>
      <Problem of={stop.refusal} />
      <RunFacts run={run} />
      {isLive && run.cause && (
        <p className="warning">
          It waits for the provider ({words(run.cause)}){run.retryAt && ` until ${time(run.retryAt)}`}.
        </p>
      )}
      <div className="columns">
        <Transcript run={run}>
          {run.live?.steerable && !isStopping && <Steering runId={run.agentId} />}
        </Transcript>
        <div className="stack">
          {outcome && <Result outcome={outcome} />}
          <Card title={isLive ? "Usage so far" : "Usage"}>
            <UsageFacts usage={run.live?.usage ?? run.usage} costUnknown={run.costUnknown} />
          </Card>
          <Card title="Task">
            <Printed text={run.task || "It was given no task."} />
            {run.logs.map((name) => (
              <Fold key={name} label={name === "setup" ? "The set-up’s log" : "The agent’s stderr"}>
                <Output path={["runs", run.agentId, "logs", name]} />
              </Fold>
            ))}
          </Card>
        </div>
      </div>
      {outcome && <RunChanges outcome={outcome} />}
    </>
  );
}

function RunFacts({ run }: { run: RunDetails }): ReactNode {
  const facts = {
    Bee: <a href={link(["bees", run.bee])}>{run.bee}</a>,
    Adapter: run.adapter,
    Model: run.model,
    Profile: run.profile,
    Started: time(run.startedAt),
    Took: <Duration of={run} />,
    Branch: run.branch && <code>{run.branch}</code>,
    "Took over from": run.fallbackOf && <a href={link(["runs", run.fallbackOf])}>{run.fallbackOf}</a>,
    Run: <code>{run.agentId}</code>,
  };
  return <Facts of={facts} />;
}

function UsageFacts(props: { usage: Usage; costUnknown: boolean }): ReactNode {
  const { usage } = props;
  const facts = {
    Cost: cost(props),
    Input: usage.inputTokens.toLocaleString("en"),
    Output: usage.outputTokens.toLocaleString("en"),
    "Cache read": usage.cacheReadTokens.toLocaleString("en"),
    "Cache write": usage.cacheWriteTokens.toLocaleString("en"),
  };
  return <Facts of={facts} />;
}

function Result({ outcome }: { outcome: Outcome }): ReactNode {
  const near = useNearPaths();
  return (
    <Card title="Result">
      <Problem of={[outcome.error, outcome.hint].filter(Boolean).join("\n")} />
      {outcome.summary && <Prose text={outcome.summary} />}
      <RefusedHosts outcome={outcome} />
      {[...new Set(outcome.warnings)].map((warning) => (
        <p key={warning} className="warning">
          {near(warning)}
        </p>
      ))}
      <Attempts outcome={outcome} />
    </Card>
  );
}

function Steering({ runId }: { runId: string }): ReactNode {
  const action = useAction();
  const [text, setText] = useStored(`steering for ${runId}`, "");
  const [delivered, setDelivered] = useState("");

  async function say(): Promise<void> {
    await post(["runs", runId, "say"], { text });
    setDelivered(text);
    setText("");
  }

  return (
    <Form onSend={() => action.run(say)}>
      <TextBox label="Tell the agent something while it works" rows={2} value={text} onChange={setText} />
      <Problem of={action.refusal} />
      <div className="row">
        <Submit action={action}>Send</Submit>
        <output className="muted">
          {action.isBusy
            ? "The agent takes it after its current step."
            : delivered && `Delivered: ${clip(delivered, 80)}`}
        </output>
      </div>
    </Form>
  );
}
