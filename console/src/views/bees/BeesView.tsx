import type { ReactNode } from "react";
import { changeQuery, go, link, useParameter } from "../../address.ts";
import { post } from "../../api/client.ts";
import { useAction, useColony, usePolled, usePolledPage } from "../../api/hooks.ts";
import type { Bee, Colony, Panel, Run } from "../../api/types.ts";
import { Card, Empty, Heading, Loaded, Problem } from "../../parts/basics.tsx";
import { Checkbox, choicesOf, Form, Select, Submit, TextBox } from "../../parts/controls.tsx";
import { Table } from "../../parts/Table.tsx";
import { useStored } from "../../stored.ts";
import { RUN_COLUMNS } from "../lists/RunsView.tsx";
import { Settings } from "./Settings.tsx";

export function BeesView({ wanted }: { wanted: string | undefined }): ReactNode {
  const colony = useColony().data;
  return colony ? <Bees colony={colony} wanted={wanted} /> : null;
}

function Bees({ colony, wanted }: { colony: Colony; wanted: string | undefined }): ReactNode {
  // A profile may be all that keeps a run from editing files, so the choice outlasts the address.
  const [remembered, remember] = useStored<string | null>(`profile of ${colony.root}`, null);
  const profile = useParameter("profile") ?? remembered ?? colony.profile ?? "";
  const roster = usePolled<Bee[]>(["bees"], { profile }).data ?? [];
  const role = wanted ?? colony.bees.find((name) => name === colony.defaultBee) ?? colony.bees[0];

  function choose(name: string): void {
    remember(name);
    changeQuery({ profile: name });
  }

  return (
    <>
      <Heading title={role ?? "This colony has no bees"}>
        <Select
          label="Profile"
          value={profile}
          choices={[{ value: "", label: "none" }, ...choicesOf(colony.profiles)]}
          onChange={choose}
        />
      </Heading>
      <div className="with-roster">
        <nav className="roster" aria-label="Bees">
          {colony.bees.map((name) => (
            <a
              key={name}
              href={link(["bees", name], { profile })}
              aria-current={name === role ? "page" : undefined}
            >
              <b className="clipped">{name}</b>
              <small className="clipped">{describe(roster.find((bee) => bee.role === name))}</small>
            </a>
          ))}
        </nav>
        {role && <BeePage key={role} colony={colony} role={role} profile={profile} />}
      </div>
    </>
  );
}

function describe(bee: Bee | undefined): string {
  if (bee?.errors.length) return "does not load";
  return [bee?.adapter, bee?.model].filter(Boolean).join(" · ");
}

interface BeeProps {
  colony: Colony;
  role: string;
  profile: string;
}

function BeePage({ colony, role, profile }: BeeProps): ReactNode {
  const panel = usePolled<Panel>(["bees", role], { profile });
  const runs = usePolledPage<Run>(["runs"], { bee: role, limit: 5 });
  return (
    <div className="stack">
      <StartRun colony={colony} role={role} profile={profile} panel={panel.data} />
      <Settings role={role} profile={profile} answer={panel} />
      <Card title="Newest runs" tools={<a href={link(["runs"], { bee: role })}>All of its runs</a>}>
        <Loaded answer={runs}>
          {({ items }) =>
            items.length > 0 ? (
              <Table columns={RUN_COLUMNS} items={items} keyOf={(run) => run.agentId} />
            ) : (
              <Empty>This bee has not run yet.</Empty>
            )
          }
        </Loaded>
      </Card>
    </div>
  );
}

function StartRun({ colony, role, profile, panel }: BeeProps & { panel: Panel | undefined }): ReactNode {
  const action = useAction();
  const intent = useParameter("intent") ?? "";
  const [body, setBody] = useStored(`task for ${role} in ${colony.root}`, "");
  const [wantsToSteer, setWantsToSteer] = useStored(`steering ${role} in ${colony.root}`, false);
  const intents = panel?.intents ?? [];
  const canBeSteered = panel?.canBeSteered ?? false;

  async function start(): Promise<void> {
    const request = { body, intent, profile, steerable: canBeSteered && wantsToSteer, diff: colony.inGit };
    const run = await post<Run>(["bees", role, "runs"], request);
    setBody("");
    go(["runs", run.agentId]);
  }

  return (
    <Card title="Start a run">
      <Form onSend={() => action.run(start)}>
        <TextBox label="What should this bee do?" value={body} onChange={setBody} />
        <Problem of={action.refusal} />
        <div className="row">
          {(intents.length > 0 || intent) && (
            <Select
              label="Intent"
              value={intent}
              choices={[{ value: "", label: "default" }, ...choicesOf(intents)]}
              onChange={(value) => changeQuery({ intent: value || null })}
            />
          )}
          {canBeSteered && (
            <Checkbox label="Let me steer it" isOn={wantsToSteer} onChange={setWantsToSteer} />
          )}
          <span className="spacer" />
          <Submit action={action}>Start run</Submit>
        </div>
      </Form>
    </Card>
  );
}
