//! What must hold for every adapter, whatever its agent.

use std::path::Path;

use serde_json::Value;

use super::case::{Case, Given, Params, Turn};
use super::drive::{self, Played, Trace};
use super::{Check, folder, truth};
use crate::adapter::check::Checked;
use crate::adapter::contract::{Ending, Resume, Stdin};
use crate::adapter::{Adapter, Feature, Param};
use crate::base::text;
use crate::yaml::Declared;

const PROMPTS: [&str; 6] = [
    "--help me",
    "-x",
    "@file please",
    "/clear the cache",
    "two\nlines, \"quotes\", \\ and 'more' $HOME `id`",
    "naïve 蜂 🐝 {{.Task}}",
];

const GARBAGE: [&str; 14] = [
    "",
    "not json",
    "{",
    "[]",
    "null",
    "42",
    "{}",
    r#"{"type":null}"#,
    r#"{"type":"from-the-future","id":[1]}"#,
    r#"{"type":"text","text":"\ud800"}"#,
    r#"{"type":["result"],"result":{},"usage":-1}"#,
    "\x1b[31mred\x1b[0m\r",
    "\u{fffd}\0é",
    r#"{"jsonrpc":"2.0","id":18446744073709551616,"method":7}"#,
];

const MCP_SERVERS: &str = r#"{
    "a": {"command": "server", "env": {"TOKEN": "x"}},
    "b": {"url": "https://mcp.example", "headers": {"Key": "y"}}
}"#;

const PROMPTS_CHECK: &str = "awkward prompts stay text";

type Verdict = Result<(), String>;

pub fn run(adapter: &Adapter, cases: &[&Declared<Case>]) -> Vec<Check> {
    let suite = Suite { adapter, cases };
    let verdicts = [
        ("stays within its powers", suite.powers()),
        ("is deterministic", suite.determinism()),
        ("every declared param has an effect", suite.params()),
        ("plan wins over yolo", suite.plan_over_yolo()),
        (PROMPTS_CHECK, suite.prompts()),
        ("garbage output is survived", suite.garbage()),
        ("any split of the stream reads the same", suite.splits()),
        (
            "an empty turn is no success",
            truth::empty_turn(adapter, &suite.plain_case()),
        ),
        (
            "the cause of a failure is kept",
            truth::named_cause(adapter, &suite.plain_case()),
        ),
    ];
    let mut checks: Vec<Check> = Vec::new();
    for (name, verdict) in verdicts {
        // A fault that stops several checks is the failure of only the first.
        let is_known =
            |failure: &String| checks.iter().any(|check| check.failures.contains(failure));
        let mut check = Check::new(adapter, name, Vec::new());
        match verdict {
            Ok(()) => {}
            Err(failure) if is_known(&failure) => check
                .warnings
                .push("it could not be checked, for the failure above".into()),
            Err(failure) => check = Check::new(adapter, name, vec![failure]),
        }
        // It only warns, since the suite of version 1.0 let it pass.
        if name == PROMPTS_CHECK {
            check.warnings.extend(suite.chat_prompt().err());
        }
        checks.push(check);
    }

    // It only warns, since the contract of version 1.0 does not ask for it.
    let mut answers = Check::new(adapter, "an answer survives a crash", Vec::new());
    for case in cases {
        let kept = truth::kept_answer(adapter, &case.value, folder(case));
        answers.warnings.extend(kept.err());
    }
    checks.push(answers);
    checks.push(key_hosts(adapter));
    checks
}

/// It only warns, since a colony can list the hosts itself.
fn key_hosts(adapter: &Adapter) -> Check {
    let about = adapter.about();
    let network = &about.network;
    let mut check = Check::new(adapter, "each key has its hosts", Vec::new());
    for name in about.credentials() {
        let has_a_url = network.base_urls.values().any(|keys| keys.contains(name));
        if !network.key_hosts.contains_key(name) && !has_a_url {
            check.warnings.push(format!(
                "{name} has no host, so a confined bee must name one; declare it with `key_hosts`"
            ));
        }
    }
    check
}

struct Suite<'a> {
    adapter: &'a Adapter,
    cases: &'a [&'a Declared<Case>],
}

impl Suite<'_> {
    /// The plainest request that the adapter can be given.
    fn plain_case(&self) -> Case {
        let mut case = Case::default();
        if self.adapter.about().has(Feature::NeedsCommand) {
            case.given.command = Some(vec!["true".into()]);
        }
        case
    }

    fn case_with(&self, change: impl FnOnce(&mut Given)) -> Case {
        let mut case = self.plain_case();
        change(&mut case.given);
        case
    }

    fn play(&self, case: &Case) -> Result<Played, String> {
        self.play_in(case, Path::new(""))
    }

    fn play_in(&self, case: &Case, folder: &Path) -> Result<Played, String> {
        drive::play(self.adapter, case, folder, usize::MAX)
    }

    /// One request for each thing that the adapter says it supports.
    fn requests(&self) -> Vec<Case> {
        let about = self.adapter.about();
        let mut cases = vec![
            self.plain_case(),
            self.case_with(|given| given.system_prompt = Some("Be brief.".into())),
            self.case_with(|given| given.confined = true),
        ];
        for &param in &about.params {
            cases.push(self.case_with(|given| set(&mut given.params, param, true)));
        }
        for &feature in &about.features {
            cases.push(self.case_with(|given| ask_for(given, feature)));
        }
        cases
    }

    fn powers(&self) -> Verdict {
        for case in self.requests() {
            // A refusal is within its powers.
            let _ = self.play(&case)?;
        }
        match self.play(&self.plain_case())? {
            Ok(_) => Ok(()),
            Err(refusal) => Err(format!(
                "it refuses the plainest request: {}",
                refusal.reason
            )),
        }
    }

    fn determinism(&self) -> Verdict {
        for case in self.requests() {
            let request = case
                .given
                .request(self.adapter.about())
                .map_err(|problem| problem.to_string())?;
            let mut guest = self
                .adapter
                .instantiate()
                .map_err(|fault| fault.to_string())?;
            let first = guest.plan(&request).map_err(|fault| fault.to_string())?;
            let second = guest.plan(&request).map_err(|fault| fault.to_string())?;
            if first != second || self.play(&case)? != self.play(&case)? {
                return Err("the same request gave two different answers".into());
            }
        }
        Ok(())
    }

    /// A param that acts only later in a protocol shows in a case of the author's that sets it.
    fn params(&self) -> Verdict {
        for &param in &self.adapter.about().params {
            let own = self.case_with(|given| set(&mut given.params, param, true));
            let shows_in =
                |case: &&Declared<Case>| self.has_effect(param, &case.value, folder(case));
            if !self.has_effect(param, &own, Path::new("")) && !self.cases.iter().any(shows_in) {
                return Err(format!(
                    "`{}` changes neither the launch nor what is sent; map it, or do not \
                    declare it",
                    text::name_of(&param)
                ));
            }
        }
        Ok(())
    }

    /// Whether the case sets the param, and the agent would notice if it did not.
    fn has_effect(&self, param: Param, case: &Case, folder: &Path) -> bool {
        let mut without = case.clone();
        set(&mut without.given.params, param, false);
        if without.given.params == case.given.params {
            return false;
        }
        let Ok(Ok(with)) = self.play_in(case, folder) else {
            return false;
        };
        match self.play_in(&without, folder) {
            Ok(Ok(without)) => !look_the_same_to_the_agent(&with, &without),
            _ => true,
        }
    }

    /// The host never sends both, so what can go wrong is an adapter that treats the two alike.
    fn plan_over_yolo(&self) -> Verdict {
        let play_with = |params: &[Param]| {
            let mut case = self.plain_case();
            for &param in params {
                set(&mut case.given.params, param, true);
            }
            self.play(&case)
        };
        let neither = play_with(&[])?;
        let yolo = play_with(&[Param::Yolo])?;
        let plan = play_with(&[Param::Plan])?;
        let both = play_with(&[Param::Yolo, Param::Plan])?;

        let treats_them_alike =
            self.adapter.about().maps(Param::Plan) && yolo != neither && plan == yolo;
        if both != plan || treats_them_alike {
            return Err("with `plan` the launch is that of `yolo`".into());
        }
        Ok(())
    }

    fn prompts(&self) -> Verdict {
        for prompt in PROMPTS {
            self.prompt(prompt)?;
        }
        match self.prompt(&"long ".repeat(60_000)) {
            // The host refuses an argument past the kernel's limit, with a clear error.
            Err(fault) if fault.contains("128 KiB") => Ok(()),
            verdict => verdict,
        }
    }

    fn prompt(&self, prompt: &str) -> Verdict {
        let case = self.case_with(|given| given.prompt = Some(prompt.into()));
        let Ok(Trace { launch, .. }) = self.play(&case)? else {
            return Ok(());
        };
        let shown = text::one_line(prompt, 40);

        let mut options = launch.args.iter().take_while(|arg| *arg != "--");
        if prompt.starts_with('-') && options.any(|arg| arg == prompt) {
            return Err(format!(
                "the prompt `{shown}` would read as a flag; use stdin, `--` or `--flag=TEXT`"
            ));
        }
        if case.given.command.is_none() && !delivers(&launch, prompt) {
            return Err(format!(
                "the prompt `{shown}` does not reach the agent whole"
            ));
        }
        Ok(())
    }

    /// An adapter may also deliver it by a step, or say in a warning that it cannot.
    fn chat_prompt(&self) -> Verdict {
        const PROMPT: &str = "the first words of the chat";
        if !self.adapter.about().has(Feature::Chat) {
            return Ok(());
        }
        let case = self.case_with(|given| {
            given.chat = true;
            given.prompt = Some(PROMPT.into());
        });
        let Ok(Ok(Trace { launch, .. })) = self.play(&case) else {
            return Ok(());
        };
        let has_steps = !launch.before.is_empty() || !launch.beside.is_empty();
        if case.given.command.is_some()
            || has_steps
            || !launch.warnings.is_empty()
            || is_written_in(&launch, PROMPT)
        {
            return Ok(());
        }
        Err(
            "a chat's prompt does not reach the agent; pass it on, or warn that it cannot be"
                .into(),
        )
    }

    fn garbage(&self) -> Verdict {
        let deeply_nested = "[".repeat(100_000);
        let mut noise = Vec::new();
        for line in GARBAGE.into_iter().chain([deeply_nested.as_str()]) {
            noise.push(Turn::Stdout(Value::from(line)));
            noise.push(Turn::Stderr(line.into()));
        }

        for end in [Turn::Exit(0), Turn::Exit(1), Turn::Signal(9)] {
            let exited_well = matches!(end, Turn::Exit(0));
            let mut exchange = noise.clone();
            exchange.push(end);
            let case = Case {
                exchange: Some(exchange),
                ..self.plain_case()
            };
            let Ok(trace) = self.play(&case)? else {
                continue;
            };

            let completed = trace
                .verdict
                .is_some_and(|verdict| verdict.ending == Ending::Completed);
            if completed && (trace.launch.structured || !exited_well) {
                return Err("it reports success although the agent never ended well".into());
            }
        }
        Ok(())
    }

    /// The host cuts only between lines, but anywhere between them.
    fn splits(&self) -> Verdict {
        for case in self.cases {
            if case.value.recording.is_some() {
                self.splits_of(&case.value, folder(case))?;
            }
        }
        let noise = Case {
            name: "garbage".into(),
            exchange: Some(vec![Turn::Stdout(GARBAGE.join("\n").into())]),
            ..self.plain_case()
        };
        self.splits_of(&noise, Path::new(""))
    }

    fn splits_of(&self, case: &Case, folder: &Path) -> Verdict {
        let whole = self.play_in(case, folder);
        for batch in [1, 2, 3, 7] {
            if drive::play(self.adapter, case, folder, batch) != whole {
                return Err(format!(
                    "`{}` reads differently in batches of {batch} lines",
                    case.name
                ));
            }
        }
        Ok(())
    }
}

fn look_the_same_to_the_agent(one: &Trace, other: &Trace) -> bool {
    one.launch.args == other.launch.args
        && one.launch.env == other.launch.env
        && one.launch.files == other.launch.files
        && one.launch.stdin == other.launch.stdin
        && one.sent == other.sent
}

/// Whether the launch has the prompt somewhere, or leaves stdin open to send it later.
fn delivers(launch: &Checked, prompt: &str) -> bool {
    launch.stdin == Stdin::Open || is_written_in(launch, prompt)
}

fn is_written_in(launch: &Checked, prompt: &str) -> bool {
    let mut texts: Vec<&String> = launch.args.iter().collect();
    texts.extend(launch.files.iter().map(|file| &file.content.text));
    if let Stdin::Text(payload) = &launch.stdin {
        texts.push(&payload.text);
    }
    let escaped = text::json_escaped(prompt);
    texts
        .iter()
        .any(|text| text.contains(prompt) || text.contains(&escaped))
}

fn ask_for(given: &mut Given, feature: Feature) {
    let resume = Resume {
        session_id: "00000000-0000-4000-8000-000000000000".into(),
        ..Resume::default()
    };
    match feature {
        Feature::Chat => given.chat = true,
        Feature::ChatResume => {
            given.chat = true;
            given.resume = Some(resume);
        }
        Feature::Resume => given.resume = Some(resume),
        Feature::Steer => given.steerable = true,
        Feature::Mcp => given.mcp = serde_json::from_str(MCP_SERVERS).ok(),
        Feature::Config => given.config_file = Some("/etc/agent/config.json".into()),
        Feature::Raw => given.raw = true,
        Feature::Budget => given.budget_usd = Some(2.5),
        _ => given.command = Some(vec!["tool".into()]),
    }
}

fn set(params: &mut Params, param: Param, on: bool) {
    match param {
        Param::Model => params.model = on.then(|| "vendor/model".into()),
        Param::Reasoning => params.reasoning = on.then(|| "high".into()),
        Param::Yolo => params.yolo = on,
        Param::Plan => params.plan = on,
        Param::Allow => params.allow = Vec::from_iter(on.then(|| "npm test".into())),
    }
}
