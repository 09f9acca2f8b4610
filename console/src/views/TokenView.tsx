import { type ReactNode, useState } from "react";
import { keepToken } from "../api/client.ts";
import { useAction } from "../api/hooks.ts";
import { Card, Heading } from "../parts/basics.tsx";
import { Form, Submit } from "../parts/controls.tsx";

/** It keeps the address, so the view that was asked for opens afterwards. */
export function TokenView(): ReactNode {
  const [pasted, setPasted] = useState("");
  const action = useAction();
  const token = pasted.trim().replace(/^.*token=/, "");
  return (
    <>
      <Heading title="This Console needs its token" />
      <Card title="Token">
        <Form onSend={() => action.run(async () => keepToken(token))}>
          <p>
            Paste the address that <code>paseka console</code> printed. Each start of it has a new token.
          </p>
          <input
            aria-label="Address or token"
            value={pasted}
            onChange={(event) => setPasted(event.target.value)}
          />
          <div className="row">
            <Submit action={action}>Open</Submit>
          </div>
        </Form>
      </Card>
    </>
  );
}
