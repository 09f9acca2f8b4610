import { type ReactNode, useEffect, useLayoutEffect, useMemo, useRef } from "react";
import { changeQuery, useNumberParameter } from "../../address.ts";
import { QUICKLY, usePolled } from "../../api/hooks.ts";
import type { MessageWindow, RunDetails } from "../../api/types.ts";
import { clip, size } from "../../format.ts";
import { Card, Chip, Empty, Fold, Loaded, Printed } from "../../parts/basics.tsx";
import { Button } from "../../parts/controls.tsx";
import { Prose } from "../../parts/Prose.tsx";
import { type Entry, entriesOf, type ToolCall } from "./entries.ts";

/** A reader who is within this many pixels of the end follows new messages. */
const NEAR_THE_END = 60;

/** It shows one window of the messages at a time, so its cost does not grow with the transcript. */
export function Transcript({ run, children }: { run: RunDetails; children: ReactNode }): ReactNode {
  const offset = useNumberParameter("at");
  const isLive = !run.finishedAt;
  const answer = usePolled<MessageWindow>(
    ["runs", run.agentId, "messages"],
    { offset },
    () => isLive && QUICKLY,
  );
  const { refetch } = answer;
  const wasLive = useRef(isLive);
  useEffect(() => {
    if (wasLive.current && !isLive) refetch();
  }, [isLive, refetch]);

  return (
    <Card title="Messages">
      <Loaded answer={answer}>
        {(window) => (
          <>
            <Parts window={window} />
            <Messages window={window} isLive={isLive} startsAtTheEnd={offset === null} />
          </>
        )}
      </Loaded>
      {children}
    </Card>
  );
}

function Parts({ window }: { window: MessageWindow }): ReactNode {
  const { earlier, later } = window;
  if (earlier === null && later === null) return null;
  const start = window.messages[0]?.at ?? 0;
  const show = (at: number | null) => () => changeQuery({ at });
  return (
    <nav className="pager" aria-label="Parts of the transcript">
      <Button isOff={earlier === null} onPress={show(0)}>
        Start
      </Button>
      <Button isOff={earlier === null} onPress={show(earlier)}>
        Earlier
      </Button>
      <label className="field">
        <input
          type="range"
          min={0}
          max={100}
          value={later === null ? 100 : Math.round((start / window.size) * 100)}
          onChange={(event) =>
            changeQuery({ at: Math.floor(((window.size - 1) * event.target.valueAsNumber) / 100) })
          }
        />
        <span>
          from {size(start)} of {size(window.size)}
        </span>
      </label>
      <Button isOff={later === null} onPress={show(later)}>
        Later
      </Button>
      <Button isOff={later === null} onPress={show(null)}>
        End
      </Button>
    </nav>
  );
}

function Messages(props: { window: MessageWindow; isLive: boolean; startsAtTheEnd: boolean }): ReactNode {
  const { window, isLive, startsAtTheEnd } = props;
  const entries = useMemo(() => entriesOf(window.messages), [window]);
  const views = useMemo(() => entries.map((entry) => <EntryView key={entry.at} entry={entry} />), [entries]);
  const box = useRef<HTMLDivElement>(null);
  const isFollowing = useRef(true);
  const shownStart = useRef<number | undefined>(undefined);

  useLayoutEffect(() => {
    const start = entries[0]?.at;
    if (startsAtTheEnd && isFollowing.current) box.current?.scrollTo(0, box.current.scrollHeight);
    if (!startsAtTheEnd && start !== shownStart.current) box.current?.scrollTo(0, 0);
    shownStart.current = start;
  }, [entries, startsAtTheEnd]);

  if (entries.length === 0) {
    return (
      <Empty>{isLive ? "The agent has said nothing yet." : "There are no messages on this machine."}</Empty>
    );
  }
  return (
    <div
      ref={box}
      className="messages"
      role="log"
      // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it.
      tabIndex={0}
      onScroll={({ currentTarget: list }) => {
        isFollowing.current =
          !startsAtTheEnd || list.scrollHeight - list.scrollTop - list.clientHeight < NEAR_THE_END;
      }}
    >
      {views}
    </div>
  );
}

function EntryView({ entry }: { entry: Entry }): ReactNode {
  return (
    <div>
      <Content entry={entry} />
      {entry.cut && (
        <p className="warning">
          This message is cut. All of it is in the run’s <code>messages.ndjson</code>, from byte {entry.at}.
        </p>
      )}
    </div>
  );
}

function Content({ entry }: { entry: Entry }): ReactNode {
  switch (entry.kind) {
    case "text":
      return <Prose text={entry.text} />;
    case "tool":
      return <ToolView call={entry} />;
    case "thinking":
    case "log":
      return (
        <Fold label={<Gist name={entry.kind} text={entry.text} />}>
          <Printed text={entry.text} />
        </Fold>
      );
    case "error":
      return <p className="problem">{entry.text}</p>;
    default:
      return <p className={entry.kind}>{entry.text}</p>;
  }
}

function Gist({ name, text }: { name: string; text: string }): ReactNode {
  return (
    <>
      <b>{clip(name, 40)}</b>
      <code className="muted clipped">{clip(text, 200)}</code>
    </>
  );
}

function ToolView({ call }: { call: ToolCall }): ReactNode {
  const { input, result } = call;
  // Most tools have their subject, such as a command or a path, in their first text.
  const values = typeof input === "object" && input !== null ? Object.values(input) : [input];
  const subject = values.find((value) => typeof value === "string") ?? result?.output ?? "";
  const label = (
    <>
      <Gist name={call.tool || "tool"} text={subject} />
      {result?.isError && <Chip name="failed" />}
    </>
  );
  return (
    <Fold label={label}>
      {input !== undefined && <Json value={input} />}
      {result && <Printed text={result.output} />}
    </Fold>
  );
}

function Json({ value }: { value: unknown }): ReactNode {
  return <Printed text={typeof value === "string" ? value : JSON.stringify(value, null, 2)} />;
}
