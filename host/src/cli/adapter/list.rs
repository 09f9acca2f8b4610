//! `paseka adapter list` and `inspect`.

use serde::Serialize;

use crate::adapter::policy::BUILTIN;
use crate::base::problem::Result;
use crate::base::text;
use crate::cli::output::{self, Fields};
use crate::ops::adapters::{self, Listed};
use crate::ops::pins;
use crate::plan::Colony;

pub fn list(colony: &Colony, json: bool) -> Result<u8> {
    let all = adapters::list(&colony.catalog);
    if json {
        output::json(&all);
    } else {
        output::table(
            ["ID", "VERSION", "SOURCE", "EVIDENCE", "SUPPORTS"],
            all.iter().map(row),
        );
    }
    output::warnings(all.iter().filter_map(|listed| listed.error.as_ref()));
    Ok(0)
}

fn row(listed: &Listed) -> [String; 5] {
    let about = &listed.about;
    let source = if listed.source.pinned {
        "pinned".into()
    } else {
        output::near(&listed.source.source)
    };
    let mut abilities = about.features.clone();
    abilities.retain(|feature| feature.is_ability());
    let supports = format!("{} {}", names(&about.params), names(&abilities));
    [
        about.id.clone(),
        about.version.clone(),
        source,
        listed.evidence.clone(),
        supports.trim().into(),
    ]
}

pub fn inspect(colony: &Colony, name: &str, json: bool) -> Result<u8> {
    let inspected = super::pin::with_bar(|progress| pins::inspect(colony, name, progress))?;
    if json {
        output::json(&inspected);
        return Ok(0);
    }
    let mut all = Vec::new();
    for agent in inspected.agents {
        let mut listed = Listed::new(agent, &inspected.sha256, inspected.source.clone());
        listed.provenance = inspected.provenance.clone();
        all.push(listed);
    }
    show_all(&all);
    Ok(0)
}

pub fn show_all(all: &[Listed]) {
    for (index, listed) in all.iter().enumerate() {
        if index > 0 {
            output::line("");
        }
        show(listed);
    }
}

/// All that someone needs to decide whether to trust it.
fn show(listed: &Listed) {
    let about = &listed.about;
    let mut source = listed.source.source.clone();
    if listed.source.pinned {
        source += " (pinned)";
    }
    let reserved: Vec<&str> = about
        .reserved
        .iter()
        .map(|flag| flag.name.as_str())
        .collect();

    let mut fields = Fields::default();
    fields.add("id", &about.id);
    fields.add("aliases", about.aliases.join(", "));
    fields.add("version", &about.version);
    fields.add("source", source);
    fields.add("sha256", &listed.sha256);
    fields.add("signer", signer_of(listed));
    for (claim, value) in &listed.provenance.claims {
        fields.add(claim, format!("{value} (as its publisher says)"));
    }
    fields.add("binary", about.binary.as_deref().unwrap_or("none"));
    fields.add_some("prefers", about.preferred_binary.as_ref());
    fields.add_some("unasked", about.acts_unasked.as_ref());
    fields.add("launches", &about.header);
    fields.add_some("minimum", about.min_version);
    fields.add("evidence", &listed.evidence);
    fields.add("params", names(&about.params));
    fields.add("features", names(&about.features));
    fields.add("reserved", reserved.join(" "));
    if about.powers.is_empty() && listed.risks.is_empty() {
        fields.add("powers", "none");
    }
    for power in &about.powers {
        fields.add("power", power);
    }
    for grant in about.network.grants() {
        fields.add("sandbox", grant);
    }
    for option in &about.options {
        let kind = if option.values.is_empty() {
            text::name_of(&option.kind)
        } else {
            option.values.join("|")
        };
        fields.add(
            "option",
            format!("{} ({kind}): {}", option.name, option.about),
        );
    }
    for risk in &listed.risks {
        fields.add("it could", risk);
    }
    fields.0.retain(|[_, value]| !value.is_empty());
    fields.print();
}

/// A built-in needs none.
fn signer_of(listed: &Listed) -> String {
    match &listed.provenance.signer {
        Some(signer) if listed.provenance.trusted => format!("{signer} (trusted)"),
        Some(signer) => format!("{signer} (not in `trusted_signers`)"),
        None if listed.source.source == BUILTIN => String::new(),
        None => "none".into(),
    }
}

fn names(all: &[impl Serialize]) -> String {
    let names: Vec<String> = all.iter().map(text::name_of).collect();
    names.join(" ")
}
