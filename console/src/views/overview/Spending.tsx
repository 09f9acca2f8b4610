import type { ReactNode } from "react";
import { changeQuery, link, useParameter } from "../../address.ts";
import type { Group, Overview } from "../../api/types.ts";
import { compact, cost, tokensOf } from "../../format.ts";
import { Budget } from "../../parts/Budget.tsx";
import { Card, Empty } from "../../parts/basics.tsx";
import { choicesOf, Select } from "../../parts/controls.tsx";
import { type Column, Table } from "../../parts/Table.tsx";
import { SpendingChart } from "./SpendingChart.tsx";

export function Spending({ overview }: { overview: Overview }): ReactNode {
  const { total, today } = overview;
  const by = useParameter("by") === "model" ? "model" : "bee";
  const hasOnlyTokens = total.usage.costUsdTicks === 0;
  const unitName = useParameter("in") ?? (hasOnlyTokens ? "tokens" : "dollars");
  const unit = unitName === "tokens" ? "tokens" : "dollars";
  const hasSpent = !hasOnlyTokens || tokensOf(total.usage) > 0;
  const groups = by === "bee" ? overview.byBee : overview.byModel;

  const columns: Column<Group>[] = [
    {
      title: by === "bee" ? "Bee" : "Model",
      look: "main",
      cell: (group) => <span className="clipped">{group.key}</span>,
    },
    { title: "Runs", look: "figure", cell: (group) => group.runs },
    { title: "Failed", look: "figure", cell: (group) => group.failed },
    { title: "Tokens", look: "figure", cell: (group) => compact(tokensOf(group.usage)) },
    { title: "Cost", look: "figure", cell: cost },
  ];
  const tools = (
    <>
      <Select
        label="By"
        value={by}
        choices={choicesOf(["bee", "model"])}
        onChange={(value) => changeQuery({ by: value })}
      />
      <Select
        label="In"
        value={unit}
        choices={choicesOf(["dollars", "tokens"])}
        onChange={(value) => changeQuery({ in: value })}
      />
    </>
  );

  return (
    <Card title="Spending" tools={tools}>
      {hasSpent ? (
        <SpendingChart series={overview.spending} by={by} unit={unit} today={today} />
      ) : (
        <Empty>No run of this period has reported any usage.</Empty>
      )}
      <Budget label="Today’s budget" of={today} />
      {overview.dearestTraces.map((trace) => (
        <Budget
          key={trace.traceId}
          of={trace}
          label={<a href={link(["traces", trace.traceId])}>{trace.task || trace.traceId}</a>}
        />
      ))}
      {groups.length > 0 && <Table columns={columns} items={groups} keyOf={(group) => group.key} />}
      {total.costUnknown && (
        <small>Some agents did not report all of their cost, so these sums are lower bounds.</small>
      )}
    </Card>
  );
}
