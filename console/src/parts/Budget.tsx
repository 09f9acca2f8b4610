import type { ReactNode } from "react";
import type { Allowance } from "../api/types.ts";
import { compact, dollars } from "../format.ts";

/** A bar for each limit that is set. */
export function Budget({ label, of }: { label: ReactNode; of: Allowance }): ReactNode {
  return (
    <>
      {of.maxUsdTicks !== null && (
        <Bar label={label} spent={of.spent.usdTicks} limit={of.maxUsdTicks} show={dollars} />
      )}
      {of.maxTokens !== null && (
        <Bar
          label={label}
          spent={of.spent.tokens}
          limit={of.maxTokens}
          show={(tokens) => `${compact(tokens)} tokens`}
        />
      )}
    </>
  );
}

function Bar(props: {
  label: ReactNode;
  spent: number;
  limit: number;
  show: (amount: number) => string;
}): ReactNode {
  const { label, spent, limit, show } = props;
  const figures = `${show(spent)} of ${show(limit)}`;
  return (
    <div className={spent >= limit ? "budget spent" : "budget"}>
      <span className="clipped">{label}</span>
      <span className="muted">{figures}</span>
      <progress aria-label={figures} value={Math.min(spent, limit)} max={limit} />
    </div>
  );
}
