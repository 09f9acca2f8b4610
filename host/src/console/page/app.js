// The page's state, and its calls to the API.

import { adapterPanel, beeItem, chip, element, messageView, outcomeView, runItem } from "/views.js";

const POLL_MS = 700;
/** Older messages leave the page. The run's record has them all. */
const MOST_MESSAGES = 2000;

/** @type {{root: string, role: string, runs: string, run: ?{id: string, offset: number, ended: boolean}}} */
const state = { root: "", role: "", runs: "", run: null };

/** @type {(id: string) => any} */
const part = (id) => document.getElementById(id);

/** @type {(text: string) => string} */
const near = (text) => text.replaceAll(`${state.root}/`, "");

/** @type {(id: string, error: ?Error) => void} */
function tell(id, error) {
  part(id).hidden = !error;
  part(id).textContent = error ? near(error.message) : "";
}

/** @type {(path: string, body?: object) => Promise<any>} A call with a body is a POST. */
async function api(path, body) {
  const headers = { authorization: `Bearer ${sessionStorage.getItem("token")}`, "content-type": "application/json" };
  const request = body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers };
  const response = await fetch(`/api/${path}`, request).catch(() => {
    throw new Error("The Console does not answer. Is `paseka console` still running?");
  });
  const answer = await response.json().catch(() => ({ error: `HTTP ${response.status}` }));
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/** @type {(rest?: string) => string} */
const ofBee = (rest = "") => `bees/${encodeURIComponent(state.role)}${rest}?profile=${encodeURIComponent(part("profile").value)}`;

/** @type {(role: string) => Promise<void>} */
async function showBee(role) {
  if (role !== state.role) Object.assign(state, { run: null, runs: "" });
  part("detail").hidden = !state.run;
  part("version").textContent = "";
  tell("refusal", null);
  try {
    /** @type {import("/views.js").Bee[]} */
    const bees = await api(`bees?profile=${encodeURIComponent(part("profile").value)}`);
    state.role = bees.some((bee) => bee.role === role) ? role : (bees[0]?.role ?? "");
    history.replaceState(null, "", `/#${encodeURIComponent(state.role)}`);
    part("bees").replaceChildren(...bees.map((bee) => beeItem(bee, bee.role === state.role, () => showBee(bee.role))));
    part("role").textContent = state.role || "This colony has no bees";
    if (!state.role) return;
    const asked = ofBee();
    /** @type {import("/views.js").Panel} */
    const panel = await api(asked);
    if (asked !== ofBee()) return;
    part("panel").replaceChildren(...adapterPanel(panel, near));
    part("intent").replaceChildren(new Option("default intent", ""), ...panel.intents.map((intent) => new Option(intent)));
    part("intent").hidden = !panel.intents.length;
  } catch (error) {
    part("panel").replaceChildren(element("p", "problem", near(error.message)));
  }
}

/** @type {(id: string) => void} */
function showRun(id) {
  state.run = { id, offset: 0, ended: false };
  for (const cleared of ["messages", "outcome", "task", "run-title"]) part(cleared).replaceChildren();
  part("detail").hidden = false;
}

/** @type {() => Promise<void>} */
async function refreshRuns() {
  const role = state.role;
  /** @type {import("/views.js").Run[]} */
  const runs = await api(ofBee("/runs"));
  if (role !== state.role) return;
  if (!state.run && runs.length) showRun(runs[0].agentId);
  const drawn = JSON.stringify([runs, state.run?.id]);
  if (drawn === state.runs) return;
  state.runs = drawn;
  const items = runs.map((run) => runItem(run, run.agentId === state.run?.id, () => showRun(run.agentId)));
  part("runs").replaceChildren(...(items.length ? items : [element("p", "muted", "This bee has not run yet.")]));
}

/** @type {() => Promise<void>} */
async function refreshRun() {
  const run = state.run;
  if (!run || run.ended) return;
  const page = await api(`runs/${run.id}?offset=${run.offset}`);
  if (run !== state.run) return;
  Object.assign(run, { offset: page.offset, ended: Boolean(page.outcome) });
  const list = part("messages");
  const following = list.scrollHeight - list.scrollTop - list.clientHeight < 40;
  for (const message of page.messages) {
    const continues = ["text", "thinking"].includes(message.type) && list.lastChild?.className === message.type;
    if (continues) list.lastChild.append(message.content);
    else list.append(...[messageView(message)].filter(Boolean));
  }
  while (list.childElementCount > MOST_MESSAGES) list.firstChild.remove();
  if (following) list.scrollTop = list.scrollHeight;
  part("run-title").replaceChildren(chip(page.state), element("code", "muted", run.id));
  part("task").textContent = page.task;
  part("stop").hidden = !["queued", "running"].includes(page.state);
  if (page.outcome) part("outcome").replaceChildren(...outcomeView(page.outcome, list.textContent));
}

/** @type {() => Promise<void>} */
async function poll() {
  try {
    if (state.role) await refreshRuns();
    await refreshRun();
    tell("notice", null);
  } catch (error) {
    tell("notice", error);
  }
  setTimeout(poll, POLL_MS);
}

/** @type {(button: string, work: () => Promise<void>) => (event: Event) => Promise<void>} */
const action = (button, work) => async (event) => {
  event.preventDefault();
  part(button).disabled = true;
  await work().then(() => tell("refusal", null), (error) => tell("refusal", error));
  part(button).disabled = false;
};

part("start").addEventListener("submit", action("run", async () => {
  const run = await api(ofBee("/runs"), { body: part("body").value, intent: part("intent").value, profile: part("profile").value });
  part("body").value = "";
  showRun(run.agentId);
}));
part("stop").addEventListener("click", action("stop", () => api(`runs/${state.run?.id}/stop`, {})));
part("probe").addEventListener("click", action("probe", async () => {
  const agent = await api(ofBee("/probe"), {});
  part("version").textContent = agent.version ? `version ${agent.version}` : agent.error;
}));
part("profile").addEventListener("change", () => showBee(state.role));

// The token leaves the address bar, so that it is not bookmarked or shared with the link.
const token = new URLSearchParams(location.search).get("token");
if (token) sessionStorage.setItem("token", token);
const wanted = decodeURIComponent(location.hash.slice(1));
history.replaceState(null, "", `/${location.hash}`);
try {
  const colony = await api("colony");
  state.root = colony.root;
  document.title = `${colony.slug} · paseka console`;
  part("colony").textContent = colony.slug;
  part("profile").replaceChildren(new Option("none", ""), ...colony.profiles.map((/** @type {string} */ name) => new Option(name)));
  part("profile").value = colony.profile ?? "";
  await showBee(wanted);
  poll();
} catch (error) {
  tell("notice", error);
}
