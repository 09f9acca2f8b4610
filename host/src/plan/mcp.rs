//! A bee's MCP servers, with their secrets taken out.

use super::Colony;
use crate::adapter::mcp::{self, Server};
use crate::base::environ::is_sensitive;
use crate::base::problem::{Findings, Place, Problem};
use crate::config::bee::Bee;
use crate::plan::merge::environment::is_public;
use crate::plan::merge::expand;
use crate::secret::Secrets;

impl Colony {
    pub(super) fn mcp_servers(
        &self,
        bee: &Bee,
        secrets: &mut Secrets,
        findings: &mut Findings,
    ) -> Option<Vec<Server>> {
        let declared = bee.mcp_config.as_ref()?;
        let file = self.environ.expand(&declared.value, &self.config.root);
        let read = self
            .config
            .read_text(&file)
            .and_then(|text| mcp::parse(text, &file))
            .and_then(|entries| mcp::servers(&entries));
        let mut servers =
            findings.take(read.map_err(|problem| problem.or_at(Some(&declared.at))))?;
        for Server {
            command,
            env,
            url,
            headers,
            ..
        } in &mut servers
        {
            let values = env
                .iter_mut()
                .chain(headers.iter_mut())
                .map(|(_, value)| value);
            for text in values.chain(command.iter_mut()).chain([&mut *url]) {
                *text = self.expand_references(text, &Place::file(&file), secrets, findings);
            }
            for (name, value) in env.iter_mut().chain(headers) {
                // An agent may print the token of `Bearer TOKEN` by itself.
                let schemes = value.split_once(' ').filter(|(scheme, _)| {
                    ["bearer", "basic", "token"].contains(&scheme.to_lowercase().as_str())
                });
                schemes
                    .into_iter()
                    .for_each(|(_, token)| drop(secrets.add(name, token)));
                *value = secrets.add(name, value);
            }
            named_values(command, url)
                .filter(|(name, _)| is_sensitive(name))
                .for_each(|(name, value)| drop(secrets.add(name, value)));
            command
                .iter_mut()
                .chain([url])
                .for_each(|text| *text = secrets.refer(text).into());
        }
        Some(servers)
    }

    /// A name that is not set stays as written, since the agent or the server may expand it.
    fn expand_references(
        &self,
        text: &str,
        at: &Place,
        secrets: &mut Secrets,
        findings: &mut Findings,
    ) -> String {
        expand::value(text, |name| {
            let value = self.environ.get(name);
            match value {
                Some(value) if !is_public(name) => drop(secrets.add(name, value)),
                None if text.contains(&format!("${{{name}}}")) => findings.warnings.push(
                    Problem::new(format!("${name} is not set"))
                        .at(at)
                        .hint("export it"),
                ),
                _ => {}
            }
            value.map(String::from)
        })
    }
}

/// The flags of a command and the parts of a URL, by name: `--token T`, `--token=T`, `?key=K`, `user:password@`.
fn named_values<'a>(
    command: &'a [String],
    url: &'a str,
) -> impl Iterator<Item = (&'a str, &'a str)> {
    let flags = command
        .windows(2)
        .filter(|pair| {
            pair[0].starts_with('-') && !pair[0].contains('=') && !pair[1].starts_with('-')
        })
        .map(|pair| (pair[0].as_str(), pair[1].as_str()));
    let texts = || command.iter().map(String::as_str).chain([url]);
    let assignments = texts()
        .flat_map(|text| text.split(['?', '&']))
        .filter_map(|part| part.split_once('='));
    let logins = texts().filter_map(|text| {
        Some((
            "password",
            text.split_once("://")?
                .1
                .split_once('@')?
                .0
                .split_once(':')?
                .1,
        ))
    });
    flags
        .chain(assignments)
        .chain(logins)
        .map(|(name, value)| (name.trim_start_matches('-'), value))
}
