//! A bee's MCP servers, with their secrets taken out.

use std::path::Path;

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
        let read = self.read_servers(&file);
        let mut servers =
            findings.take(read.map_err(|problem| problem.or_at(Some(&declared.at))))?;

        let place = Place::file(&file);
        for server in &mut servers {
            let Server {
                command,
                env,
                url,
                headers,
                ..
            } = server;
            let mut texts = Vec::new();
            texts.extend(env.iter_mut().chain(headers).map(|(_, value)| value));
            texts.extend(command);
            texts.push(url);
            for text in texts {
                *text = self.expand_references(text, &place, secrets, findings);
            }
            take_secrets_out(server, secrets);
        }
        Some(servers)
    }

    fn read_servers(&self, file: &Path) -> Result<Vec<Server>, Problem> {
        let text = self.config.read_text(file)?;
        mcp::servers(&mcp::parse(text, file)?)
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
            let Some(value) = self.environ.get(name) else {
                if text.contains(&format!("${{{name}}}")) {
                    findings.warn(
                        Problem::new(format!("${name} is not set"))
                            .at(at)
                            .hint("export it"),
                    );
                }
                return None;
            };
            if !is_public(name) {
                secrets.add(name, value);
            }
            Some(value.into())
        })
    }
}

/// Puts references in the place of a server's secrets.
fn take_secrets_out(server: &mut Server, secrets: &mut Secrets) {
    for (name, value) in server.secret_pairs() {
        // An agent may print the token of `Bearer TOKEN` by itself.
        if let Some((scheme, token)) = value.split_once(' ')
            && ["bearer", "basic", "token"].contains(&scheme.to_lowercase().as_str())
        {
            secrets.add(name, token);
        }
        *value = secrets.add(name, value);
    }

    for (name, value) in named_values(&server.command, &server.url) {
        if is_sensitive(name) {
            secrets.add(name.trim_start_matches('-'), value);
        }
    }
    for text in server.command.iter_mut().chain([&mut server.url]) {
        *text = secrets.refer(text).into_owned();
    }
}

/// The flags of a command and the parts of a URL, by name: `--token T`, `--token=T`, `?key=K`,
/// `user:password@`.
fn named_values<'a>(command: &'a [String], url: &'a str) -> Vec<(&'a str, &'a str)> {
    let mut values = Vec::new();
    for (flag, next) in command.iter().zip(command.iter().skip(1)) {
        if flag.starts_with('-') && !flag.contains('=') && !next.starts_with('-') {
            values.push((flag.as_str(), next.as_str()));
        }
    }
    for text in command.iter().map(String::as_str).chain([url]) {
        let parts = text.split(['?', '&']);
        values.extend(parts.filter_map(|part| part.split_once('=')));
        if let Some(password) = password_in(text) {
            values.push(("password", password));
        }
    }
    values
}

fn password_in(url: &str) -> Option<&str> {
    let (_, after_scheme) = url.split_once("://")?;
    let (login, _) = after_scheme.split_once('@')?;
    let (_, password) = login.split_once(':')?;
    Some(password)
}
