import type { ReactNode } from "react";

export interface Column<T> {
  title: string;
  cell: (item: T) => ReactNode;
  /** The `main` one takes the room that is left. */
  look?: "main" | "figure" | "bare";
}

/** At a phone's width each row becomes a block, with the titles beside the values. */
export function Table<T>(props: { columns: Column<T>[]; items: T[]; keyOf: (item: T) => string }): ReactNode {
  return (
    <table className="listing">
      <thead>
        <tr>
          {props.columns.map(({ title, look }) => (
            <th key={title} className={look}>
              {title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {props.items.map((item) => (
          <tr key={props.keyOf(item)}>
            {props.columns.map(({ title, look, cell }) => (
              <td key={title} className={look} data-title={title}>
                {cell(item)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
