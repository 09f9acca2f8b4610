import { type ReactNode, useEffect, useRef } from "react";
import { link, useAddress } from "./address.ts";
import { useColony } from "./api/hooks.ts";
import { Heading, Problem } from "./parts/basics.tsx";
import { BeesView } from "./views/bees/BeesView.tsx";
import { ComparisonView } from "./views/ComparisonView.tsx";
import { RunsView } from "./views/lists/RunsView.tsx";
import { TasksView } from "./views/lists/TasksView.tsx";
import { TracesView } from "./views/lists/TracesView.tsx";
import { OverviewView } from "./views/overview/OverviewView.tsx";
import { RunView } from "./views/run/RunView.tsx";
import { TokenView } from "./views/TokenView.tsx";
import { TraceView } from "./views/trace/TraceView.tsx";

const SECTIONS = [
  { name: "", label: "Overview" },
  { name: "traces", label: "Traces" },
  { name: "tasks", label: "Tasks" },
  { name: "runs", label: "Runs" },
  { name: "bees", label: "Bees" },
];

export function App(): ReactNode {
  const { path } = useAddress();
  const colony = useColony();
  const main = useRef<HTMLElement>(null);
  const place = link(path);
  const shownPlace = useRef(place);

  useEffect(() => {
    if (shownPlace.current === place) return;
    shownPlace.current = place;
    scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [place]);

  const lacksToken = colony.error?.status === 401;
  return (
    <>
      <button type="button" className="skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <header className="top">
        <span className="brand">
          <span className="mark" aria-hidden="true" />
          <b>paseka</b>
          <span className="muted clipped">{colony.data?.slug}</span>
        </span>
        <nav aria-label="Sections">
          {SECTIONS.map(({ name, label }) => (
            <a key={name} href={link([name])} aria-current={name === (path[0] ?? "") ? "page" : undefined}>
              {label}
            </a>
          ))}
        </nav>
      </header>
      <main ref={main} tabIndex={-1}>
        {!lacksToken && <Problem of={colony.error ?? colony.data?.error} />}
        {lacksToken ? <TokenView /> : <View key={place} path={path} />}
      </main>
      <footer>
        <a href="/licences.txt">Licences</a>
      </footer>
    </>
  );
}

function View({ path }: { path: string[] }): ReactNode {
  const [section, id] = path;
  if (section === undefined) return <OverviewView />;
  if (section === "traces") return id ? <TraceView id={id} /> : <TracesView />;
  if (section === "tasks") return <TasksView />;
  if (section === "runs") return id ? <RunView id={id} /> : <RunsView />;
  if (section === "bees") return <BeesView wanted={id} />;
  if (section === "comparisons" && id) return <ComparisonView id={id} />;
  return <Heading title="There is no such page" />;
}
