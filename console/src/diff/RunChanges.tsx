import type { ReactNode } from "react";
import { useSnapshot } from "../api/hooks.ts";
import type { Outcome, Patch } from "../api/types.ts";
import { Card, Empty, Loaded } from "../parts/basics.tsx";
import { Changes } from "./Changes.tsx";

export function RunChanges({ outcome }: { outcome: Outcome }): ReactNode {
  return (
    <Card title="Changes">
      <RunPatch outcome={outcome} />
    </Card>
  );
}

export function RunPatch({ outcome }: { outcome: Outcome }): ReactNode {
  if (outcome.patch) return <RecordedPatch runId={outcome.agentId} />;
  return (
    <Empty>
      This machine has no patch of the run. One is recorded in a worktree, or with <code>--diff</code>.
    </Empty>
  );
}

function RecordedPatch({ runId }: { runId: string }): ReactNode {
  const answer = useSnapshot<Patch>(["runs", runId, "diff"]);
  return <Loaded answer={answer}>{(patch) => <Changes of={patch} name={runId} />}</Loaded>;
}
