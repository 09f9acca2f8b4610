// A list with filters, a search and pages, all of which are in the address.

import { type ReactNode, useEffect } from "react";
import { changeQuery, type Query, useAddress, useNumberParameter } from "../../address.ts";
import type { Page } from "../../api/client.ts";
import { type Answer, useColony, usePolledPage } from "../../api/hooks.ts";
import { count, words } from "../../format.ts";
import { Empty, Loaded } from "../../parts/basics.tsx";
import { Button, type Choice, choicesOf, Pager, Select } from "../../parts/controls.tsx";
import { type Column, Table } from "../../parts/Table.tsx";

const PAGE_SIZE = 50;
const FILTERS = ["q", "status", "bee", "since", "trace"];
const ANY: Choice = { value: "", label: "any" };

export const PERIODS: Choice[] = [
  { value: "12h", label: "12 hours" },
  { value: "24h", label: "24 hours" },
  { value: "7d", label: "7 days" },
  { value: "30d", label: "30 days" },
  { value: "", label: "all time" },
];

function usePageNumber(): number {
  return Math.max(1, useNumberParameter("page") ?? 1);
}

export function useFiltered<T>(route: string): Answer<Page<T>> {
  const { query } = useAddress();
  const request: Query = { offset: (usePageNumber() - 1) * PAGE_SIZE, limit: PAGE_SIZE };
  for (const name of FILTERS) request[name] = query.get(name);
  return usePolledPage<T>([route], request);
}

interface ListProps<T> {
  /** In the singular. */
  noun: string;
  answer: Answer<Page<T>>;
  statuses: string[];
  columns: Column<T>[];
  keyOf: (item: T) => string;
}

export function List<T>({ noun, answer, statuses, columns, keyOf }: ListProps<T>): ReactNode {
  const { query } = useAddress();
  const page = usePageNumber();
  const isFiltered = FILTERS.some((name) => query.get(name));

  const items = answer.data?.items;
  const lastPage = Math.max(1, Math.ceil((answer.data?.total ?? 0) / PAGE_SIZE));
  useEffect(() => {
    if (items?.length === 0 && page > lastPage) changeQuery({ page: lastPage });
  }, [items, page, lastPage]);

  function turnTo(next: number): void {
    changeQuery({ page: next });
    scrollTo(0, 0);
  }

  return (
    <section className="card" aria-label={`${noun}s`} tabIndex={-1}>
      <search className="row">
        <Filters noun={noun} statuses={statuses} />
        <output className="muted total">{answer.data && count(answer.data.total, noun)}</output>
      </search>
      <Loaded answer={answer}>
        {({ items, total }) => (
          <>
            {items.length > 0 && <Table columns={columns} items={items} keyOf={keyOf} />}
            {total === 0 && (
              <Empty>{isFiltered ? `No ${noun} fits these filters.` : `There is no ${noun} yet.`}</Empty>
            )}
            <Pager page={page} pageSize={PAGE_SIZE} total={total} onChange={turnTo} />
          </>
        )}
      </Loaded>
    </section>
  );
}

function Filters({ noun, statuses }: { noun: string; statuses: string[] }): ReactNode {
  const { query } = useAddress();
  const bees = useColony().data?.bees ?? [];
  const named = statuses.map((status) => ({ value: status, label: words(status) }));
  const trace = query.get("trace");
  const setter = (name: string) => (value: string) => changeQuery({ [name]: value || null, page: null });
  return (
    <>
      <input
        type="search"
        aria-label={`Search ${noun}s`}
        placeholder={`Search ${noun}s`}
        value={query.get("q") ?? ""}
        onChange={(event) => setter("q")(event.target.value)}
      />
      <Select
        label="Status"
        value={query.get("status") ?? ""}
        choices={[ANY, ...named]}
        onChange={setter("status")}
      />
      <Select
        label="Bee"
        value={query.get("bee") ?? ""}
        choices={[ANY, ...choicesOf(bees)]}
        onChange={setter("bee")}
      />
      <Select label="Period" value={query.get("since") ?? ""} choices={PERIODS} onChange={setter("since")} />
      {trace && <Button onPress={() => setter("trace")("")}>Only in {trace} ×</Button>}
    </>
  );
}
