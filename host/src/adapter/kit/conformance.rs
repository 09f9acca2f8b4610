//! What must hold for every adapter, whatever its agent.

use std::path::Path;

use serde_json::Value;

use super::case::{Case, Given, Params, Turn};
use super::drive::{self, Played, Trace};
use super::{Check, folder};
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

type Verdict = Result<(), String>;

pub fn run(adapter: &Adapter, cases: &[&Declared<Case>]) -> Vec<Check> {
    let suite = Suite { adapter, cases };
    let checks: [(&str, &dyn Fn() -> Verdict); 7] = [
        ("stays within its powers", &|| suite.powers()),
        ("is deterministic", &|| suite.determinism()),
        ("every declared param has an effect", &|| suite.params()),
        ("plan wins over yolo", &|| suite.plan_over_yolo()),
        ("awkward prompts stay text", &|| suite.prompts()),
        ("garbage output is survived", &|| suite.garbage()),
        ("any split of the stream reads the same", &|| suite.splits()),
    ];
    checks
        .iter()
        .map(|(name, check)| Check::new(adapter, name, Vec::from_iter(check().err())))
        .collect()
}

struct Suite<'a> {
    adapter: &'a Adapter,
    cases: &'a [&'a Declared<Case>],
}

impl Suite<'_> {
    /// The plainest request that the adapter can be given, changed by `change`.
    fn case(&self, change: impl FnOnce(&mut Given)) -> Case {
        let command = self
            .adapter
            .about()
            .has(Feature::NeedsCommand)
            .then(|| vec!["true".into()]);
        let mut given = Given {
            command,
            ..Given::default()
        };
        change(&mut given);
        Case {
            given,
            ..Case::default()
        }
    }

    fn play(&self, case: &Case) -> Result<Played, String> {
        drive::play(self.adapter, case, Path::new(""), usize::MAX)
    }

    /// One request for each thing that the adapter says it supports.
    fn requests(&self) -> Vec<Case> {
        let resume = || {
            Some(Resume {
                session_id: "00000000-0000-4000-8000-000000000000".into(),
                ..Resume::default()
            })
        };
        let servers = r#"{"a": {"command": "server", "env": {"TOKEN": "x"}}, "b": {"url": "https://mcp.example", "headers": {"Key": "y"}}}"#;
        let mut all = vec![
            self.case(|_| ()),
            self.case(|given| given.system_prompt = Some("Be brief.".into())),
        ];
        all.extend(
            self.adapter
                .about()
                .params
                .iter()
                .map(|param| self.case(|given| set(&mut given.params, *param, true))),
        );
        all.extend(self.adapter.about().features.iter().map(|feature| {
            self.case(|given| match feature {
                Feature::Chat => given.chat = true,
                Feature::ChatResume => (given.chat, given.resume) = (true, resume()),
                Feature::Resume => given.resume = resume(),
                Feature::Steer => given.steerable = true,
                Feature::Mcp => given.mcp = serde_json::from_str(servers).ok(),
                Feature::Config => given.config_file = Some("/etc/agent/config.json".into()),
                Feature::Raw => given.raw = true,
                _ => given.command = Some(vec!["tool".into()]),
            })
        }));
        all
    }

    fn powers(&self) -> Verdict {
        self.requests()
            .iter()
            .try_for_each(|case| self.play(case).map(drop))?;
        self.play(&self.case(|_| ()))?
            .map(drop)
            .map_err(|refusal| format!("it refuses the plainest request: {}", refusal.reason))
    }

    fn determinism(&self) -> Verdict {
        for case in self.requests() {
            let request = case
                .given
                .request(self.adapter.about())
                .map_err(|problem| problem.to_string())?;
            let mut guest = self.adapter.instantiate().map_err(|fault| fault.0)?;
            let [first, second] = [(); 2].map(|()| guest.plan(&request).map_err(|fault| fault.0));
            if first? != second? || self.play(&case)? != self.play(&case)? {
                return Err("the same request gave two different answers".into());
            }
        }
        Ok(())
    }

    /// A param that acts only later in a protocol shows in a case of the author's that sets it.
    fn params(&self) -> Verdict {
        let effect = |played: Result<Played, String>| {
            let seen = |trace: Trace| {
                (
                    trace.launch.args.clone(),
                    trace.launch.env.clone(),
                    trace.launch.files.clone(),
                    trace.launch.stdin.clone(),
                    trace.sent,
                )
            };
            played.map(|played| played.ok().map(seen)).ok()
        };
        for &param in &self.adapter.about().params {
            let probe = Declared {
                value: self.case(|given| set(&mut given.params, param, true)),
                ..Declared::default()
            };
            let shows = std::iter::once(&probe)
                .chain(self.cases.iter().copied())
                .any(|case| {
                    let mut without = case.value.clone();
                    set(&mut without.given.params, param, false);
                    let play = |case_value| {
                        effect(drive::play(
                            self.adapter,
                            case_value,
                            folder(case),
                            usize::MAX,
                        ))
                    };
                    without.given.params != case.value.given.params
                        && play(&case.value)
                            .is_some_and(|with| with.is_some() && Some(with) != play(&without))
                });
            if !shows {
                return Err(format!(
                    "`{}` changes neither the launch nor what is sent; map it, or do not declare it",
                    text::name_of(&param)
                ));
            }
        }
        Ok(())
    }

    /// The host never sends both, so what can go wrong is an adapter that treats the two alike.
    fn plan_over_yolo(&self) -> Verdict {
        let play = |yolo, plan| {
            self.play(&self.case(|given| (given.params.yolo, given.params.plan) = (yolo, plan)))
        };
        let (neither, yolo, plan, both) = (
            play(false, false)?,
            play(true, false)?,
            play(false, true)?,
            play(true, true)?,
        );
        if both != plan
            || (self.adapter.about().maps(Param::Plan) && yolo != neither && plan == yolo)
        {
            return Err("with `plan` the launch is that of `yolo`".into());
        }
        Ok(())
    }

    fn prompts(&self) -> Verdict {
        let long = "long ".repeat(60_000);
        for prompt in PROMPTS.into_iter().chain([long.as_str()]) {
            let case = self.case(|given| given.prompt = Some(prompt.into()));
            let trace = match self.play(&case) {
                // The host refuses an argument past the kernel's limit, with a clear error.
                Err(fault) if prompt == long && fault.contains("128 KiB") => continue,
                played => played?,
            };
            let Ok(Trace { launch, .. }) = trace else {
                continue;
            };
            let shown = text::one_line(prompt, 40);
            let bare = launch
                .args
                .iter()
                .position(|arg| arg == prompt)
                .filter(|_| prompt.starts_with('-'));
            if bare.is_some_and(|at| !launch.args[..at].iter().any(|arg| arg == "--")) {
                return Err(format!(
                    "the prompt `{shown}` would read as a flag; use stdin, `--` or `--flag=TEXT`"
                ));
            }
            let has_prompt = |text: &str| {
                text.contains(prompt) || text.contains(text::json(&prompt).trim_matches('"'))
            };
            let delivered = match &launch.stdin {
                Stdin::Open => true,
                Stdin::Text(payload) if has_prompt(&payload.text) => true,
                _ => launch
                    .args
                    .iter()
                    .chain(launch.files.iter().map(|(_, content)| &content.text))
                    .any(|text| has_prompt(text)),
            };
            if !delivered && case.given.command.is_none() {
                return Err(format!(
                    "the prompt `{shown}` does not reach the agent whole"
                ));
            }
        }
        Ok(())
    }

    fn garbage(&self) -> Verdict {
        let deep = "[".repeat(100_000);
        let lines = GARBAGE.into_iter().chain([deep.as_str()]);
        let noise: Vec<Turn> = lines
            .flat_map(|line| [Turn::Stdout(Value::from(line)), Turn::Stderr(line.into())])
            .collect();
        for (end, clean_exit) in [
            (Turn::Exit(0), true),
            (Turn::Exit(1), false),
            (Turn::Signal(9), false),
        ] {
            let exchange = noise.iter().cloned().chain([end]).collect();
            let Ok(trace) = self.play(&Case {
                exchange: Some(exchange),
                ..self.case(|_| ())
            })?
            else {
                continue;
            };
            let completed = trace
                .verdict
                .is_some_and(|verdict| verdict.ending == Ending::Completed);
            if completed && (trace.launch.structured || !clean_exit) {
                return Err("it reports success although the agent never ended well".into());
            }
        }
        Ok(())
    }

    /// The host cuts only between lines, but anywhere between them.
    fn splits(&self) -> Verdict {
        let noise = Case {
            exchange: Some(vec![Turn::Stdout(GARBAGE.join("\n").into())]),
            ..self.case(|_| ())
        };
        let noise = Declared {
            value: Case {
                name: "garbage".into(),
                ..noise
            },
            ..Declared::default()
        };
        for case in self
            .cases
            .iter()
            .copied()
            .filter(|case| case.value.recording.is_some())
            .chain([&noise])
        {
            let play = |batch| drive::play(self.adapter, &case.value, folder(case), batch);
            let whole = play(usize::MAX);
            if let Some(batch) = [1, 2, 3, 7].into_iter().find(|batch| play(*batch) != whole) {
                return Err(format!(
                    "`{}` reads differently in batches of {batch} lines",
                    case.value.name
                ));
            }
        }
        Ok(())
    }
}

fn set(params: &mut Params, param: Param, on: bool) {
    match param {
        Param::Model => params.model = on.then(|| "vendor/model".into()),
        Param::Reasoning => params.reasoning = on.then(|| "high".into()),
        Param::Yolo => params.yolo = on,
        Param::Plan => params.plan = on,
    }
}
