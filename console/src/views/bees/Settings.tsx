// A bee's settings, each with the layer and the line that set it.

import { type ReactNode, useState } from "react";
import { post } from "../../api/client.ts";
import type { Answer } from "../../api/hooks.ts";
import type { Panel, Sourced } from "../../api/types.ts";
import { Card, Chip, Loaded, Printed, useNearPaths } from "../../parts/basics.tsx";
import { ActionButton } from "../../parts/controls.tsx";

export function Settings({
  role,
  profile,
  answer,
}: {
  role: string;
  profile: string;
  answer: Answer<Panel>;
}): ReactNode {
  const [version, setVersion] = useState("");

  async function probe(): Promise<void> {
    const agent = await post<{ version: string | null; error?: string }>(
      ["bees", role, "probe"],
      {},
      { profile },
    );
    setVersion(agent.version ? `version ${agent.version}` : (agent.error ?? "no version"));
  }

  const tools = (
    <>
      <output className="muted">{version}</output>
      <ActionButton work={probe}>Check the agent</ActionButton>
    </>
  );
  return (
    <Card title="Settings" tools={tools}>
      <Loaded answer={answer}>{(panel) => <PanelView panel={panel} />}</Loaded>
    </Card>
  );
}

function PanelView({ panel }: { panel: Panel }): ReactNode {
  const near = useNearPaths();
  const { id, version, source, pinned, sha256 } = panel.adapter;
  return (
    <>
      <p className="row">
        <b>
          {id} {version}
        </b>
        <Chip name={pinned ? "pinned" : "unpinned"} />
        <span className="muted">{near(source)}</span>
      </p>
      <code className="muted">sha256 {sha256}</code>
      <Printed text={near(panel.commandLine)} />
      {[...new Set(panel.warnings)].map((warning) => (
        <p key={warning} className="warning">
          {near(warning)}
        </p>
      ))}
      <table className="settings">
        <thead>
          <tr>
            <th>Field</th>
            <th>Value</th>
            <th>Layer</th>
            <th>Set by</th>
          </tr>
        </thead>
        <tbody>
          {rowsOf(panel).map((row) => (
            <tr key={row.key} className={row.isUnder ? "under" : undefined}>
              <th scope="row">{row.label}</th>
              <td>
                <code>{Array.isArray(row.value) ? row.value.join(" ") : String(row.value ?? "–")}</code>
              </td>
              <td>
                <Chip name={row.layer} />
              </td>
              <td>
                <code className="muted">
                  {row.file ? `${near(row.file).replace(".paseka/", "")}:${row.line}` : row.via}
                </code>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </>
  );
}

interface Row extends Sourced {
  key: string;
  label: string;
  /** It explains the row above. */
  isUnder: boolean;
}

function rowsOf(panel: Panel): Row[] {
  const rows: Row[] = [];
  for (const field of panel.fields) {
    const winner = panel.attribution[field];
    if (!winner) continue;
    rows.push({ ...winner, key: field, label: field, isUnder: false });
    if (winner.alias) {
      rows.push({
        ...winner.alias,
        value: winner.alias.name,
        key: `${field} alias`,
        label: "alias",
        isUnder: true,
      });
    }
    for (const [position, loser] of winner.overrode.entries()) {
      if (loser.layer !== "default")
        rows.push({ ...loser, key: `${field} ${position}`, label: "overrode", isUnder: true });
    }
  }
  return rows;
}
