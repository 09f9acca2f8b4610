//! The lines of `--output-format stream-json`.

use std::collections::BTreeMap;

use paseka_adapter::json::{self, Raw};
use paseka_adapter::{Output, Request, Tally, Usage};
use serde::Deserialize;

/// The memo's key for the totals of the whole conversation.
const TOTALS: &str = "usage";

/// How many steps are remembered, to tell a repeated snapshot from a new one.
const MAX_STEPS: usize = 4096;

/// The text of one step that is kept. Any one line fits.
const MAX_ANSWER: usize = 32 << 20;

#[derive(Deserialize)]
pub struct Event {
    event: String,
    conversation_id: Option<String>,
    init: Option<Init>,
    step_update: Option<Update>,
    result: Option<Ending>,
}

#[derive(Deserialize)]
struct Init {
    model: Option<String>,
}

#[derive(Deserialize)]
struct Update {
    step_index: Option<u64>,
    state: Option<String>,
    step_type: Option<String>,
    text_delta: Option<String>,
    tool_name: Option<String>,
    tool_info: Option<Tool>,
    usage: Option<Tokens>,
}

#[derive(Default, Deserialize)]
struct Tool {
    parameters: Option<Raw>,
    output: Option<Raw>,
    error: Option<Raw>,
}

#[derive(Deserialize)]
pub struct Ending {
    conversation_id: Option<String>,
    pub status: Option<String>,
    pub response: Option<String>,
    pub error: Option<Raw>,
    usage: Option<Tokens>,
    #[serde(default, deserialize_with = "json::lenient")]
    pub denied_actions: Vec<Denial>,
}

#[derive(Deserialize)]
pub struct Denial {
    action: String,
}

/// `output_tokens` includes the thinking.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Tokens {
    input_tokens: u64,
    output_tokens: u64,
    cache_read_tokens: u64,
    cache_write_tokens: u64,
}

impl Event {
    pub fn parse(line: &str) -> Option<Self> {
        json::parse::<Self>(line)
            .filter(|event| matches!(event.event.as_str(), "init" | "step_update" | "result"))
    }

    pub fn conversation(&self) -> Option<&str> {
        let id = self
            .conversation_id
            .as_deref()
            .or_else(|| self.result.as_ref()?.conversation_id.as_deref());
        id.filter(|id| !id.is_empty())
    }
}

impl Tokens {
    fn of_model(&self, model: &str) -> Usage {
        Usage::new(
            model,
            self.input_tokens,
            self.output_tokens,
            self.cache_read_tokens,
            self.cache_write_tokens,
        )
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Seen {
    Active,
    Done,
}

#[derive(Default)]
pub struct Stream {
    model: String,
    steps: BTreeMap<u64, Seen>,
    usage: Tally,
    /// The conversation's totals before this run. `None` if it has earlier runs whose totals are unknown.
    earlier: Option<Tally>,
    /// The text of the latest response step, unless a tool call came after it.
    pub answer: String,
    pub ending: Option<Ending>,
}

impl Stream {
    pub fn new(request: &Request) -> Self {
        let known =
            request.resume.is_none() || request.memo(TOTALS).is_some_and(|memo| !memo.is_empty());
        Self {
            earlier: known.then(|| Tally::from_memo(request.memo(TOTALS))),
            ..Self::default()
        }
    }

    pub fn read(&mut self, event: Event, out: &mut Output) {
        if let Some(init) = event.init {
            self.model = init.model.unwrap_or_default();
            // The stored totals are stale if this run never reaches its result.
            out.remember(TOTALS, "");
            out.status("running");
        } else if let Some(update) = event.step_update {
            self.update(update, out);
        } else if let Some(ending) = event.result {
            self.end(ending, out);
        }
    }

    fn update(&mut self, update: Update, out: &mut Output) {
        let (index, state) = (
            update.step_index.unwrap_or(0),
            update.state.unwrap_or_default(),
        );
        let before = self.steps.get(&index).copied();
        if before == Some(Seen::Done) {
            return;
        }
        let done = matches!(state.as_str(), "DONE" | "ERROR" | "CANCELED");
        self.steps
            .insert(index, if done { Seen::Done } else { Seen::Active });
        if self.steps.len() > MAX_STEPS {
            self.steps.pop_first();
        }
        match update.step_type.as_deref() {
            Some("agent_response") => {
                if before.is_none() || self.answer.len() > MAX_ANSWER {
                    self.answer.clear();
                }
                let text = update.text_delta.unwrap_or_default();
                self.answer.push_str(&text);
                out.progress();
                out.text(text);
            }
            Some("tool") => {
                let (id, tool) = (index.to_string(), update.tool_info.unwrap_or_default());
                if before.is_none() {
                    self.answer.clear();
                    out.tool_use(
                        &id,
                        update.tool_name.unwrap_or_default(),
                        json::input(tool.parameters),
                    );
                }
                if done {
                    let error = tool
                        .error
                        .as_ref()
                        .map(error_text)
                        .filter(|error| !error.is_empty());
                    let failed = state != "DONE" || error.is_some();
                    let output = error.or(tool.output.map(|raw| json::text(&raw)));
                    out.tool_result(id, output.unwrap_or_default(), failed);
                }
            }
            Some("user_input") => {}
            _ => out.progress(),
        }
        if let Some(tokens) = update.usage.filter(|_| done) {
            self.usage.add(tokens.of_model(&self.model));
            out.usage(&self.usage);
        }
    }

    fn end(&mut self, ending: Ending, out: &mut Output) {
        // These totals are the whole conversation's, whichever models it has used.
        if let Some(tokens) = &ending.usage {
            let totals: Tally = [tokens.of_model("")].into_iter().collect();
            out.remember(
                TOTALS,
                if totals.is_empty() {
                    String::new()
                } else {
                    totals.to_memo()
                },
            );
            if let Some(earlier) = self.earlier.as_ref().filter(|_| self.usage.is_empty()) {
                let own = Vec::from(&totals.since(earlier)).into_iter();
                out.usage(
                    own.map(|usage| Usage {
                        model: self.model.clone(),
                        ..usage
                    })
                    .collect::<Vec<_>>(),
                );
            }
        }
        for denial in &ending.denied_actions {
            out.warn(format!(
                "agy asked for the `{}` permission and was refused",
                denial.action
            ));
        }
        self.ending = Some(ending);
        out.settle();
    }
}

/// An error is a string, or an object with a `message`.
pub fn error_text(error: &Raw) -> String {
    #[derive(Deserialize)]
    struct Error {
        message: String,
    }

    json::from_raw::<Error>(error).map_or_else(|| json::text(error), |error| error.message)
}
