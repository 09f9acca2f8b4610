import type { ReactNode } from "react";
import { changeQuery, link, useParameter } from "../../address.ts";
import { usePolled } from "../../api/hooks.ts";
import type { Overview, Total } from "../../api/types.ts";
import { compact, cost, lines, tokensOf } from "../../format.ts";
import { Heading, Loaded } from "../../parts/basics.tsx";
import { Select } from "../../parts/controls.tsx";
import { AddTask } from "../../parts/tasks.tsx";
import { PERIODS } from "../lists/List.tsx";
import { NeedsYou, Running, Waiting } from "./Agenda.tsx";
import { Spending } from "./Spending.tsx";

export function OverviewView(): ReactNode {
  const since = useParameter("since") ?? "24h";
  const answer = usePolled<Overview>(["overview"], { since });
  return (
    <>
      <Heading title="Overview">
        <Select
          label="Period"
          value={since}
          choices={PERIODS}
          onChange={(period) => changeQuery({ since: period })}
        />
        <AddTask />
      </Heading>
      <Loaded answer={answer}>
        {(overview) => (
          <>
            <Figures total={overview.total} since={since} />
            <div className="columns">
              <div className="stack">
                <NeedsYou needs={overview.needsYou} />
                <Running runs={overview.running} />
                <Waiting waiting={overview.waiting} />
              </div>
              <Spending overview={overview} />
            </div>
          </>
        )}
      </Loaded>
    </>
  );
}

function Figures({ total, since }: { total: Total; since: string }): ReactNode {
  const runs = (status?: string) => link(["runs"], { since: since || null, status });
  return (
    <div className="figures">
      <a href={runs()}>
        <b>{total.runs.toLocaleString("en")}</b> runs
      </a>
      <a href={runs("completed")}>
        <b>{total.completed.toLocaleString("en")}</b> completed
      </a>
      <a href={runs("failed")} className={total.failed > 0 ? "bad" : undefined}>
        <b>{total.failed.toLocaleString("en")}</b> failed
      </a>
      <a href={runs("cancelled")}>
        <b>{total.cancelled.toLocaleString("en")}</b> stopped or timed out
      </a>
      <p>
        <b>{cost(total)}</b> for {compact(tokensOf(total.usage))} tokens
      </p>
      <p>
        <b>{lines(total.changed)}</b> lines
      </p>
    </div>
  );
}
