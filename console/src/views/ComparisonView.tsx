import type { ReactNode } from "react";
import { link } from "../address.ts";
import { usePolled } from "../api/hooks.ts";
import type { Comparison, Run } from "../api/types.ts";
import { RunPatch } from "../diff/RunChanges.tsx";
import { compact, cost, duration, lines, tokensOf } from "../format.ts";
import { Card, Chip, Facts, Fold, Heading, Loaded, Problem } from "../parts/basics.tsx";
import { Prose } from "../parts/Prose.tsx";
import { Attempts, Duration, RefusedHosts, stateOf } from "../parts/runs.tsx";

/** With more runs than this, each one's changes start folded. */
const MOST_OPEN = 4;

export function ComparisonView({ id }: { id: string }): ReactNode {
  const answer = usePolled<Comparison>(["comparisons", id]);
  return (
    <>
      <Heading title="Compared runs" />
      <p className="muted">
        They are ranked by their checks, and then by their cost. {verdictOf(answer.data)}
      </p>
      <Loaded answer={answer}>
        {({ ended, running }) => (
          <div className="side-by-side">
            {ended.map((result) => (
              <Ended key={result.agentId} result={result} showsChanges={ended.length <= MOST_OPEN} />
            ))}
            {running.map((run) => (
              <Running key={run.agentId} run={run} />
            ))}
          </div>
        )}
      </Loaded>
    </>
  );
}

function verdictOf(comparison: Comparison | undefined): string {
  if (!comparison || comparison.ended.some((result) => result.winner)) return "";
  return comparison.running.length > 0
    ? "Some are still running."
    : "There is no winner: none has both passed its checks and cost less than the others.";
}

function Ended({
  result,
  showsChanges,
}: {
  result: Comparison["ended"][number];
  showsChanges: boolean;
}): ReactNode {
  const chips = (
    <>
      {result.winner && <Chip name="winner" />}
      <Chip name={result.status} />
    </>
  );
  const facts = {
    Cost: cost(result),
    Tokens: compact(tokensOf(result.usage)),
    Took: duration(result.durationMs),
    Lines: result.changed && lines(result.changed),
  };
  return (
    <Card title={result.profile} tools={chips}>
      <Facts of={facts} />
      <div className="row">
        <a className={result.winner ? "button primary" : "button"} href={link(["traces", result.traceId])}>
          Review and merge
        </a>
        <a className="button" href={link(["runs", result.agentId])}>
          Messages
        </a>
      </div>
      <Attempts outcome={result} />
      <Problem of={result.error?.split("\n", 1)[0]} />
      <RefusedHosts outcome={result} />
      {result.summary && <Prose text={result.summary} />}
      <Fold label={<b>Changes</b>} startsOpen={showsChanges}>
        <RunPatch outcome={result} />
      </Fold>
    </Card>
  );
}

function Running({ run }: { run: Run }): ReactNode {
  return (
    <Card title={run.model ?? run.adapter} tools={<Chip name={stateOf(run)} />}>
      <Facts of={{ "So far": <Duration of={run} /> }} />
      <a href={link(["runs", run.agentId])}>Follow it</a>
    </Card>
  );
}
