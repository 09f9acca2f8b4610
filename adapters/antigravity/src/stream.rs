//! Following a run's stream of events: its steps, its usage and its result.

use std::collections::BTreeMap;

use paseka_adapter::{Output, Request, Tally, json};

use crate::event::{Event, Init, RunResult, StepState, StepUpdate, Tokens, ToolInfo};

/// The memo's key for the usage of the whole conversation. An empty value means that it is unknown.
const TOTALS_MEMO: &str = "usage";

/// How many steps are remembered, to tell a repeated snapshot from a new one.
const MAX_STEPS: usize = 4096;

/// How much of one step's text is kept. Any single line fits.
const MAX_ANSWER_BYTES: usize = 32 << 20;

/// Where one update stands among the updates of its step.
#[derive(Clone, Copy)]
struct StepProgress {
    index: u64,
    is_first_update: bool,
    state: StepState,
}

pub struct Stream {
    model: String,
    /// The latest state of each step, by its index.
    steps: BTreeMap<u64, StepState>,
    /// The sum of what this run's steps have reported.
    usage: Tally,
    /// The conversation's usage before this run. `None` if the usage of earlier runs is unknown.
    earlier_totals: Option<Tally>,
    /// The text of the latest response step, unless a tool call came after it.
    last_response: String,
    result: Option<RunResult>,
}

impl Stream {
    pub fn new(request: &Request) -> Self {
        Self {
            model: String::new(),
            steps: BTreeMap::new(),
            usage: Tally::default(),
            earlier_totals: earlier_totals(request),
            last_response: String::new(),
            result: None,
        }
    }

    pub fn result(&self) -> Option<&RunResult> {
        self.result.as_ref()
    }

    /// The result's `response` may hold the narration too, so the last step's text is preferred.
    pub fn answer(&self) -> &str {
        let last_response = self.last_response.trim();
        if !last_response.is_empty() {
            return last_response;
        }
        let response = self.result().and_then(|result| result.response.as_deref());
        response.unwrap_or_default().trim()
    }

    pub fn has_denied_actions(&self) -> bool {
        self.result()
            .is_some_and(|result| !result.denied_actions.is_empty())
    }

    pub fn read(&mut self, event: Event, out: &mut Output) {
        if let Some(init) = event.init {
            self.on_init(init, out);
        } else if let Some(update) = event.step_update {
            self.on_step_update(update, out);
        } else if let Some(result) = event.result {
            self.on_result(result, out);
        }
    }

    fn on_init(&mut self, init: Init, out: &mut Output) {
        self.model = init.model.unwrap_or_default();
        // The stored totals would be stale if this run never reached its result.
        out.remember(TOTALS_MEMO, "");
        out.status("running");
    }

    fn on_step_update(&mut self, update: StepUpdate, out: &mut Output) {
        let Some(step) = self.track_step(&update) else {
            return;
        };

        match update.step_type.as_deref() {
            Some("agent_response") => {
                let text = update.text_delta.unwrap_or_default();
                self.on_response(step, text, out);
            }
            Some("tool") => {
                let name = update.tool_name.unwrap_or_default();
                let tool = update.tool_info.unwrap_or_default();
                self.on_tool(step, name, tool, out);
            }
            Some("user_input") => {}
            _ => out.progress(),
        }

        if step.state.is_finished()
            && let Some(tokens) = update.usage
        {
            self.usage.add(tokens.usage(&self.model));
            out.usage(&self.usage);
        }
    }

    /// Records the step's new state. Returns `None` for a repeated snapshot of a finished step.
    fn track_step(&mut self, update: &StepUpdate) -> Option<StepProgress> {
        let index = update.step_index.unwrap_or(0);
        let previous_state = self.steps.get(&index).copied();
        if previous_state.is_some_and(StepState::is_finished) {
            return None;
        }

        let state = update.state();
        self.steps.insert(index, state);
        if self.steps.len() > MAX_STEPS {
            self.steps.pop_first();
        }

        Some(StepProgress {
            index,
            is_first_update: previous_state.is_none(),
            state,
        })
    }

    fn on_response(&mut self, step: StepProgress, text: String, out: &mut Output) {
        if step.is_first_update || self.last_response.len() > MAX_ANSWER_BYTES {
            self.last_response.clear();
        }
        self.last_response.push_str(&text);

        out.progress();
        if step.is_first_update {
            out.new_paragraph();
        }
        out.text(text);
    }

    fn on_tool(&mut self, step: StepProgress, name: String, mut tool: ToolInfo, out: &mut Output) {
        let call_id = step.index.to_string();

        if step.is_first_update {
            self.last_response.clear();
            let input = json::input(tool.parameters.take());
            out.tool_use(&call_id, name, input);
        }

        if step.state.is_finished() {
            let error = tool.error_text();
            let failed = step.state == StepState::Failed || error.is_some();
            let output = error.unwrap_or_else(|| tool.output_text());
            out.tool_result(call_id, output, failed);
        }
    }

    fn on_result(&mut self, result: RunResult, out: &mut Output) {
        if let Some(tokens) = &result.usage {
            self.record_totals(tokens, out);
        }
        for denial in &result.denied_actions {
            out.warn(format!(
                "agy asked for the `{}` permission and was refused",
                denial.action
            ));
        }

        self.result = Some(result);
        out.settle();
    }

    /// A result has the totals of the whole conversation, whichever models it has used.
    fn record_totals(&self, tokens: &Tokens, out: &mut Output) {
        let mut totals = Tally::default();
        totals.add(tokens.usage(""));
        if totals.is_empty() {
            out.remember(TOTALS_MEMO, "");
        } else {
            out.remember(TOTALS_MEMO, totals.to_memo());
        }

        // If no step reported its usage, the run used as much as the totals have grown.
        if self.usage.is_empty()
            && let Some(earlier_totals) = &self.earlier_totals
        {
            let mut run_usage = Vec::from(&totals.since(earlier_totals));
            for usage in &mut run_usage {
                usage.model = self.model.clone();
            }
            out.usage(run_usage);
        }
    }
}

fn earlier_totals(request: &Request) -> Option<Tally> {
    if request.resume.is_none() {
        return Some(Tally::default());
    }
    match request.memo(TOTALS_MEMO) {
        None | Some("") => None,
        Some(memo) => Some(Tally::from_memo(Some(memo))),
    }
}
