// A trace's events and artifacts.

import type { ReactNode } from "react";
import { changeQuery, useNumberParameter } from "../../address.ts";
import { usePolledPage, useSnapshot } from "../../api/hooks.ts";
import type { TraceDetails, TraceEvent } from "../../api/types.ts";
import { clip, size, time, unmasked } from "../../format.ts";
import { Card, Empty, Fold, Loaded, Printed, Some } from "../../parts/basics.tsx";
import { Pager } from "../../parts/controls.tsx";
import { Prose } from "../../parts/Prose.tsx";

/** As the API sends them. */
const EVENTS_IN_A_PAGE = 100;
/** The fields that say most about an event, the best first. */
const TELLING_FIELDS = ["summary", "message", "title", "status", "taskId"];

export function Events({ traceId }: { traceId: string }): ReactNode {
  const page = Math.max(1, useNumberParameter("events") ?? 1);
  const answer = usePolledPage<TraceEvent>(["traces", traceId, "events"], {
    offset: (page - 1) * EVENTS_IN_A_PAGE,
  });
  return (
    <Card title="Events" count={answer.data?.total}>
      <Loaded answer={answer}>
        {({ items, total }) => (
          <>
            {total === 0 && <Empty>This trace has no events.</Empty>}
            <ol className="events">
              {items.map((event) => (
                <li key={`${event.agentId} ${event.seq} ${event.id}`}>
                  <Fold label={<EventLine event={event} />}>
                    <EventJson event={event} />
                  </Fold>
                </li>
              ))}
            </ol>
            <Pager
              page={page}
              pageSize={EVENTS_IN_A_PAGE}
              total={total}
              onChange={(events) => changeQuery({ events })}
            />
          </>
        )}
      </Loaded>
    </Card>
  );
}

function EventLine({ event }: { event: TraceEvent }): ReactNode {
  const texts = TELLING_FIELDS.map((field) => event.payload[field]);
  const gist = texts.find((value) => typeof value === "string") ?? "";
  return (
    <>
      <code className="kind">{clip(event.payload.kind, 28)}</code>
      <span className="muted clipped">{clip(gist, 200)}</span>
      <span className="spacer" />
      <small className="unbroken">{time(event.createdAt)}</small>
    </>
  );
}

function EventJson({ event }: { event: TraceEvent }): ReactNode {
  return <Printed text={`${event.type} from ${event.agentId}\n${JSON.stringify(event.payload, null, 2)}`} />;
}

export function Artifacts({ trace }: { trace: TraceDetails }): ReactNode {
  const artifacts = Object.entries(trace.artifacts);
  if (artifacts.length === 0) return null;
  return (
    <Card title="Artifacts" count={artifacts.length}>
      <Some of={artifacts} atFirst={10}>
        {([name, bytes]) => (
          <li key={name}>
            <Fold
              label={
                <>
                  <code className="path">{unmasked(name)}</code>
                  <span className="spacer" />
                  <small className="unbroken">{size(bytes)}</small>
                </>
              }
            >
              <Artifact traceId={trace.traceId} name={name} bytes={bytes} />
            </Fold>
          </li>
        )}
      </Some>
    </Card>
  );
}

function Artifact({ traceId, name, bytes }: { traceId: string; name: string; bytes: number }): ReactNode {
  const answer = useSnapshot<{ text: string | null; cut: boolean }>(
    ["traces", traceId, "artifacts", name],
    bytes,
  );
  return (
    <Loaded answer={answer}>
      {({ text, cut }) => {
        if (text === null) return <Empty>This is a binary file.</Empty>;
        return (
          <>
            {/\.md$/i.test(name) && !cut ? <Prose text={text} /> : <Printed text={text} />}
            {cut && <p className="warning">This is its first MiB. The trace’s folder has all of it.</p>}
          </>
        );
      }}
    </Loaded>
  );
}
