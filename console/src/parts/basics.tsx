// The small parts that every view is made of.

import { type ReactNode, useEffect, useState } from "react";
import stripAnsi from "strip-ansi";
import type { Answer } from "../api/hooks.ts";
import { useColony } from "../api/hooks.ts";
import { clip, unmasked, words } from "../format.ts";
import { Boundary } from "./Boundary.tsx";

const TONES: Record<string, string[]> = {
  good: ["completed", "merged", "passed", "winner", "pinned", "added"],
  bad: ["failed", "aborted", "timeout", "killed", "deleted"],
  warn: ["blocked", "budget", "limit", "energy", "stopping", "waiting", "invite"],
  review: ["review", "waiting_review", "profile"],
  live: ["running"],
};

export function Chip({ name }: { name: string }): ReactNode {
  const tone = Object.keys(TONES).find((key) => TONES[key]?.includes(name)) ?? "plain";
  return <span className={`chip ${tone}`}>{words(name)}</span>;
}

/** A view's title, which is the window's too. */
export function Heading(props: { title: string; chip?: string; children?: ReactNode }): ReactNode {
  const slug = useColony().data?.slug ?? "paseka";
  useEffect(() => {
    document.title = `${clip(props.title, 60)} · ${slug}`;
  }, [props.title, slug]);
  return (
    <div className="heading">
      <h1>
        <bdi>{props.title}</bdi> {props.chip && <Chip name={props.chip} />}
      </h1>
      <div className="row">{props.children}</div>
    </div>
  );
}

interface CardProps {
  title: string;
  count?: number;
  /** What stands beside the title. */
  tools?: ReactNode;
  children: ReactNode;
}

export function Card({ title, count, tools, children }: CardProps): ReactNode {
  return (
    <section className="card" aria-label={title} tabIndex={-1}>
      <div className="card-top">
        <h2>
          {title} {count ? <span className="count">{count.toLocaleString("en")}</span> : null}
        </h2>
        {tools && <div className="row">{tools}</div>}
      </div>
      <Boundary>{children}</Boundary>
    </section>
  );
}

/** Gives text in which paths start at the colony's root. */
export function useNearPaths(): (text: string) => string {
  const root = useColony().data?.root;
  return (text) => (root ? text.replaceAll(`${root}/`, "") : text);
}

export function Problem({ of }: { of: Error | string | null | undefined }): ReactNode {
  const near = useNearPaths();
  if (!of) return null;
  return (
    <p className="problem" role="alert">
      {near(stripAnsi(typeof of === "string" ? of : of.message))}
    </p>
  );
}

export function Empty({ children }: { children: ReactNode }): ReactNode {
  return <p className="empty">{children}</p>;
}

/** While the Console does not answer, the page says so once at its top, and keeps what it has. */
export function Loaded<T>(props: { answer: Answer<T>; children: (data: T) => ReactNode }): ReactNode {
  const { data, error } = props.answer;
  if (error && error.status !== 0) return <Problem of={error} />;
  if (data === undefined) return <Empty>Loading…</Empty>;
  return props.children(data);
}

/** What a program has printed. */
export function Printed({ text }: { text: string }): ReactNode {
  const plain = stripAnsi(text).replace(/\r\n?/g, "\n");
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it.
    <pre tabIndex={0}>{unmasked(plain)}</pre>
  );
}

/** Its content is made only once it is open. */
export function Fold(props: { label: ReactNode; startsOpen?: boolean; children: ReactNode }): ReactNode {
  const [isOpen, setIsOpen] = useState(props.startsOpen ?? false);
  return (
    <details
      open={isOpen}
      onToggle={(event) => event.target === event.currentTarget && setIsOpen(event.currentTarget.open)}
    >
      <summary>{props.label}</summary>
      {isOpen && (
        <div className="folded">
          <Boundary>{props.children}</Boundary>
        </div>
      )}
    </details>
  );
}

/** Labelled values in a row. One with no value is left out. */
export function Facts({ of }: { of: Record<string, ReactNode> }): ReactNode {
  const known = Object.entries(of).filter(([, value]) => value);
  return (
    <dl className="facts">
      {known.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

/** The first few of a list, and a button for more. */
export function Some<T>(props: { of: T[]; atFirst: number; children: (item: T) => ReactNode }): ReactNode {
  const [shown, setShown] = useState(props.atFirst);
  const left = props.of.length - shown;
  return (
    <>
      <ul className="items">{props.of.slice(0, shown).map(props.children)}</ul>
      {left > 0 && (
        <button type="button" className="more" onClick={() => setShown(shown * 4)}>
          Show more ({left.toLocaleString("en")} left)
        </button>
      )}
    </>
  );
}
