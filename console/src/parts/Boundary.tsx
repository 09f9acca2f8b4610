import { Component, type ReactNode } from "react";

/** An agent can write what cannot be shown, such as JSON of any depth. That must not take the page with it. */
export class Boundary extends Component<{ children: ReactNode }, { hasFailed: boolean }> {
  state = { hasFailed: false };

  static getDerivedStateFromError(): { hasFailed: boolean } {
    return { hasFailed: true };
  }

  render(): ReactNode {
    if (!this.state.hasFailed) return this.props.children;
    return <p className="problem">This cannot be shown here. The records under .paseka/runs have it.</p>;
  }
}
