// Turns the API's answers into elements. Text only ever goes in as text nodes, never as markup.

/**
 * @typedef {{inputTokens: number, outputTokens: number, cacheReadTokens: number, cacheWriteTokens: number, costUsdTicks: number}} Usage
 * @typedef {{role: string, adapter: ?string, model: ?string, errors: object[]}} Bee
 * @typedef {{agentId: string, bee: string, state: string, reason: ?string, startedAt: string, usage: Usage, costUnknown: boolean}} Run
 * @typedef {{value: ?(string|boolean|string[]), layer: string, file?: string, line?: number, via?: string}} Sourced
 * @typedef {Sourced & {overrode: Sourced[], alias?: Sourced & {name: string}}} Attribution
 * @typedef {{id: string, version: string, sha256: string, source: string, pinned: boolean}} Adapter
 * @typedef {{adapter: Adapter, commandLine: string, warnings: string[], fields: string[], attribution: Record<string, Attribution>, intents: string[]}} Panel
 * @typedef {{type: string, content?: string, tool?: string, input?: unknown, output?: string, isError?: boolean, level?: string}} Message
 * @typedef {{summary: string, error: ?string, hint: ?string, durationMs: number, usage: Usage, costUnknown: boolean, branch: ?string}} Outcome
 */

/** The most of one tool's input or output that is shown. */
const SHOWN_LIMIT = 20000;

/** @type {(tag: string, classes: string, ...children: (Node|string)[]) => HTMLElement} */
export function element(tag, classes, ...children) {
  const node = document.createElement(tag);
  node.className = classes;
  node.append(...children);
  return node;
}

/** @type {(word: string) => HTMLElement} */
export const chip = (word) => element("span", `chip ${word}`, word);

/** @type {(current: boolean, choose: () => void, ...children: (Node|string)[]) => HTMLElement} */
function item(current, choose, ...children) {
  const button = element("button", "item", ...children);
  button.setAttribute("aria-current", String(current));
  button.addEventListener("click", choose);
  return button;
}

/** @type {(bee: Bee, current: boolean, choose: () => void) => HTMLElement} */
export function beeItem(bee, current, choose) {
  const about = bee.errors.length ? "does not load" : [bee.adapter, bee.model].filter(Boolean).join(" · ");
  const button = item(current, choose, element("b", "", bee.role), element("small", "", about));
  button.dataset.role = bee.role;
  return button;
}

/** @type {(usage: Usage, isUnknown: boolean) => string} */
function cost(usage, isUnknown) {
  if (!usage.costUsdTicks) return isUnknown ? "cost unknown" : "";
  const dollars = `$${(usage.costUsdTicks / 1e10).toFixed(4)}`;
  return isUnknown ? `at least ${dollars}` : dollars;
}

/** @type {(run: Run, current: boolean, choose: () => void) => HTMLElement} */
export function runItem(run, current, choose) {
  const started = new Date(run.startedAt).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const tokens = run.usage.inputTokens + run.usage.outputTokens;
  const used = [run.reason, tokens && `${tokens.toLocaleString()} tokens`, cost(run.usage, run.costUnknown)].filter(Boolean).join(" · ");
  return item(current, choose, chip(run.state), element("span", "", started), element("small", "", used));
}

/** @type {(panel: Panel, near: (text: string) => string) => HTMLElement[]} */
export function adapterPanel(panel, near) {
  /** @type {(classes: string, label: string, value: Sourced["value"], set: Sourced) => HTMLElement} */
  const row = (classes, label, value, set) => {
    const shown = value === null ? "–" : Array.isArray(value) ? value.join(" ") : String(value);
    const place = set.file ? `${near(set.file).replace(".paseka/", "")}:${set.line}` : (set.via ?? "");
    const cells = [label, element("code", "", shown), chip(set.layer), element("code", "muted", place)];
    return element("tr", classes, ...cells.map((cell) => element("td", "", cell)));
  };
  const rows = panel.fields.flatMap((field) => {
    const set = panel.attribution[field];
    const alias = set.alias ? [row("under", "alias", set.alias.name, set.alias)] : [];
    const losers = set.overrode.filter((loser) => loser.layer !== "default");
    return [row("", field, set.value, set), ...alias, ...losers.map((loser) => row("under", "overrode", loser.value, loser))];
  });
  const { id, version, source, pinned, sha256 } = panel.adapter;
  const head = element("tr", "", ...["Field", "Value", "Layer", "Set by"].map((title) => element("th", "", title)));
  return [
    element("p", "", element("b", "", `${id} ${version} `), chip(pinned ? "pinned" : "unpinned"), element("span", "muted", ` ${near(source)}`)),
    element("code", "muted", `sha256 ${sha256}`),
    element("pre", "", near(panel.commandLine)),
    ...panel.warnings.map((warning) => element("p", "warning", near(warning))),
    element("table", "", element("thead", "", head), element("tbody", "", ...rows)),
  ];
}

/** @type {(label: string, text: string, classes: string) => HTMLElement} */
function folded(label, text, classes) {
  const line = element("summary", "", element("b", classes, label), ` ${text.slice(0, 200)}`);
  return element("details", "", line, element("pre", "", text.slice(0, SHOWN_LIMIT)));
}

/** @type {(message: Message) => ?HTMLElement} */
export function messageView(message) {
  const { type, content = "", tool = "" } = message;
  if (type === "tool-use") return folded(tool, JSON.stringify(message.input), "");
  if (type === "tool-result") return folded(message.isError ? "failed" : "result", message.output ?? "", message.isError ? "failed" : "muted");
  if (type === "error") return element("p", "problem", content);
  if (type === "log" && message.level === "warn") return element("p", "warning", content);
  return content ? element("p", type, content) : null;
}

/** @type {(outcome: Outcome, shown: string) => HTMLElement[]} */
export function outcomeView({ summary, error, hint, durationMs, usage, costUnknown, branch }, shown) {
  const counts = { Input: usage.inputTokens, Output: usage.outputTokens, "Cache read": usage.cacheReadTokens, "Cache write": usage.cacheWriteTokens };
  const figures = [
    ["Took", `${(durationMs / 1000).toFixed(1)} s`],
    ...Object.entries(counts).map(([name, count]) => [name, count ? count.toLocaleString() : ""]),
    ["Cost", cost(usage, costUnknown)],
  ].filter(([, value]) => value);
  return [
    ...(summary && !shown.includes(summary) ? [element("p", "text", summary)] : []),
    ...(error ? [element("p", "problem", [error, hint].filter(Boolean).join("\n"))] : []),
    ...(branch ? [element("code", "muted", `branch ${branch}`)] : []),
    element("dl", "figures", ...figures.map(([name, value]) => element("div", "", element("dt", "", name), element("dd", "", value)))),
  ];
}
