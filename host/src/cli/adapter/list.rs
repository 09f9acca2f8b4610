//! `paseka adapter list` and `inspect`.

use serde::Serialize;

use crate::Colony;
use crate::adapter::{Adapter, Descriptor, Source, builtin};
use crate::base::problem::{Problem, Result};
use crate::base::text;
use crate::cli::output;

#[derive(Serialize)]
pub struct Listed {
    #[serde(flatten)]
    about: Descriptor,
    sha256: String,
    #[serde(flatten)]
    source: Source,
    evidence: String,
    /// Why a pin does not load.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Problem>,
}

impl Listed {
    pub fn of(adapter: &Adapter) -> Self {
        Self::new(
            adapter.about().clone(),
            &adapter.component.sha256,
            adapter.source.clone(),
        )
    }

    fn new(about: Descriptor, sha256: &str, source: Source) -> Self {
        Self {
            evidence: about.evidence(),
            about,
            sha256: sha256.into(),
            source,
            error: None,
        }
    }

    /// All that someone needs to decide whether to trust it.
    pub fn show(&self) {
        let Self { about, source, .. } = self;
        let single = [
            ("id", about.id.clone()),
            ("aliases", about.aliases.join(", ")),
            ("version", about.version.clone()),
            (
                "source",
                format!(
                    "{}{}",
                    source.source,
                    if source.pinned { " (pinned)" } else { "" }
                ),
            ),
            ("sha256", self.sha256.clone()),
            ("binary", about.binary.clone().unwrap_or("none".into())),
            ("launches", about.header.clone()),
            (
                "minimum",
                about.min_version.map(String::from).unwrap_or_default(),
            ),
            ("evidence", self.evidence.clone()),
            ("params", names(&about.params)),
            ("features", names(&about.features)),
            (
                "reserved",
                about
                    .reserved
                    .iter()
                    .map(|flag| flag.name.as_str())
                    .collect::<Vec<_>>()
                    .join(" "),
            ),
            (
                "powers",
                if about.powers.is_empty() {
                    "none".into()
                } else {
                    String::new()
                },
            ),
        ];
        let options = about.options.iter().map(|option| {
            let kind = if option.values.is_empty() {
                text::name_of(&option.kind)
            } else {
                option.values.join("|")
            };
            (
                "option",
                format!("{} ({kind}): {}", option.name, option.about),
            )
        });
        let rows = single
            .into_iter()
            .chain(
                about
                    .powers
                    .iter()
                    .map(|power| ("power", power.to_string())),
            )
            .chain(options);
        output::table(
            [""; 2],
            rows.filter(|(_, value)| !value.is_empty())
                .map(|(label, value)| [label.into(), value]),
        );
    }
}

fn names(all: &[impl Serialize]) -> String {
    all.iter().map(text::name_of).collect::<Vec<_>>().join(" ")
}

pub fn list(colony: &Colony, json: bool) -> Result<u8> {
    let catalog = &colony.catalog;
    let describe = |id: &str| match (
        builtin::describe(id).filter(|_| catalog.is_builtin(id)),
        catalog.lock.get(id),
    ) {
        // The index says all that is needed, so no built-in is compiled for this.
        (Some((builtin, about)), _) => Listed::new(
            about,
            builtin.sha256,
            Source {
                source: "builtin".into(),
                pinned: false,
            },
        ),
        (None, pin) => catalog
            .inspect(id)
            .map(|adapter| Listed::of(&adapter))
            .unwrap_or_else(|problem| {
                let (version, sha256, source) = pin
                    .map(|pin| {
                        (
                            pin.value.version.clone(),
                            pin.value.sha256.clone(),
                            pin.value.source.clone(),
                        )
                    })
                    .unwrap_or_default();
                let about = Descriptor {
                    id: id.into(),
                    version,
                    ..Descriptor::default()
                };
                Listed {
                    evidence: "does not load".into(),
                    error: Some(problem),
                    ..Listed::new(
                        about,
                        &sha256,
                        Source {
                            source,
                            pinned: pin.is_some(),
                        },
                    )
                }
            }),
    };
    let all: Vec<Listed> = catalog.ids().into_iter().map(describe).collect();
    if json {
        output::json(&all);
    } else {
        let row = |Listed {
                       about,
                       source,
                       evidence,
                       ..
                   }: &Listed| {
            let abilities: Vec<_> = about
                .features
                .iter()
                .filter(|feature| feature.is_ability())
                .collect();
            let source = if source.pinned {
                "pinned".into()
            } else {
                output::near(&source.source)
            };
            [
                about.id.clone(),
                about.version.clone(),
                source,
                evidence.clone(),
                format!("{} {}", names(&about.params), names(&abilities))
                    .trim()
                    .into(),
            ]
        };
        output::table(
            ["ID", "VERSION", "SOURCE", "EVIDENCE", "SUPPORTS"],
            all.iter().map(row),
        );
    }
    output::warnings(all.iter().filter_map(|listed| listed.error.as_ref()));
    Ok(0)
}

pub fn inspect(colony: &Colony, name: &str, json: bool) -> Result<u8> {
    #[derive(Serialize)]
    struct Inspected<'a> {
        sha256: &'a str,
        #[serde(flatten)]
        source: &'a Source,
        agents: Vec<&'a Descriptor>,
    }
    let (component, adapter) = super::component(colony, name)?;
    let source = adapter.as_ref().map_or_else(
        || Source {
            source: name.into(),
            pinned: false,
        },
        |adapter| adapter.source.clone(),
    );
    let agents: Vec<_> = component
        .agents
        .iter()
        .filter(|agent| {
            adapter
                .as_ref()
                .is_none_or(|adapter| adapter.id() == agent.id)
        })
        .collect();
    if json {
        output::json(&Inspected {
            sha256: &component.sha256,
            source: &source,
            agents,
        });
    } else {
        show_all(
            &agents
                .into_iter()
                .map(|agent| Listed::new(agent.clone(), &component.sha256, source.clone()))
                .collect::<Vec<_>>(),
            false,
        );
    }
    Ok(0)
}

pub fn show_all(all: &[Listed], json: bool) {
    if json {
        return output::json(&all);
    }
    for (index, listed) in all.iter().enumerate() {
        (index > 0).then(|| output::line(""));
        listed.show();
    }
}
