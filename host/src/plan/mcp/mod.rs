//! A bee's MCP servers, ready for any agent: placeholders filled in, `cwd` and `envFile` applied,
//! and secrets taken out.

mod placeholders;
mod secrets;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use self::placeholders::Placeholder;
use super::merge::environment::is_public;
use super::{Colony, Site};
use crate::adapter::mcp::Server;
use crate::base::environ::{Environ, tidy, without_dots};
use crate::base::problem::{Findings, Kind, Problem};
use crate::config::bee::Bee;
use crate::config::mcp::{self, Dollars, Written};
use crate::secret::Secrets;

/// Few agents take a server's folder, so a shell enters it. The folder and the command follow as
/// arguments, and are never read as code.
const IN_FOLDER: [&str; 3] = ["/bin/sh", "-c", r#"cd -- "$0" && exec "$@""#];

/// The server's own command, without the shell that enters its folder.
pub fn without_wrapper(command: &[String]) -> &[String] {
    match command.split_at_checked(IN_FOLDER.len() + 1) {
        Some((wrapper, own)) if wrapper[..IN_FOLDER.len()] == IN_FOLDER => own,
        _ => command,
    }
}

impl Colony {
    pub(super) fn mcp_servers(
        &self,
        bee: &Bee,
        site: &Site,
        is_confined: bool,
        secrets: &mut Secrets,
        findings: &mut Findings,
    ) -> Option<Vec<Server>> {
        let declared = bee.mcp_config.as_ref()?;
        let file = self.environ.expand(&declared.value, &self.config.root);
        let text = findings.take(self.config.read_text(&file))?;
        if text.is_none() {
            let message = format!("the MCP config {} does not exist", file.display());
            let problem = Problem::of(Kind::NotFound, message).at(&declared.at);
            findings.error(problem.hint("create it, or remove `mcp_config`"));
        }

        let mut servers = Vec::new();
        for written in mcp::read(&text?, &file, findings) {
            let mut resolver = Resolver {
                environ: &self.environ,
                root: self.root(),
                site,
                file: &file,
                line: written.line,
                is_confined,
                secrets,
                findings,
            };
            servers.push(resolver.resolve(written));
        }
        Some(servers)
    }
}

/// Resolves one server.
struct Resolver<'a> {
    environ: &'a Environ,
    root: &'a Path,
    site: &'a Site,
    file: &'a Path,
    line: usize,
    is_confined: bool,
    secrets: &'a mut Secrets,
    findings: &'a mut Findings,
}

impl Resolver<'_> {
    fn resolve(&mut self, written: Written) -> Server {
        let workspace = &self.site.workspace;
        let mut server = written.server;
        for (_, value) in server.named_values() {
            *value = self.expand(value, workspace);
        }
        for text in server.command.iter_mut().chain([&mut server.url]) {
            *text = self.expand(text, workspace);
        }

        if server.command.is_empty() {
            if written.cwd.is_some() || written.env_file.is_some() {
                let message = "`cwd` and `envFile` have no effect on a server with a `url`";
                self.findings.warn(self.problem(message));
            }
            secrets::take_out(&mut server, self.secrets);
            return server;
        }

        if let Some(env_file) = &written.env_file {
            // Of two values for one name, the later stands.
            let from_file = self.read_env_file(env_file).into_iter();
            let variables: BTreeMap<String, String> = from_file.chain(server.env).collect();
            server.env = variables.into_iter().collect();
        }
        secrets::take_out(&mut server, self.secrets);
        if let Some(cwd) = &written.cwd {
            let folder = self.folder(cwd).to_string_lossy().into_owned();
            let wrapper = IN_FOLDER.map(String::from).into_iter().chain([folder]);
            server.command.splice(..0, wrapper);
        }
        server
    }

    /// Where the workspace's files are now. A worktree may not exist yet, and has no ignored files.
    fn workspace_in_root(&self) -> PathBuf {
        tidy(&self.root.join(&self.site.sector_path))
    }

    fn folder(&mut self, cwd: &str) -> PathBuf {
        let workspace = &self.site.workspace;
        let expanded = self.expand(cwd, workspace);
        let folder = self.environ.expand(&expanded, workspace);

        let below_workspace = folder.strip_prefix(workspace).unwrap_or(&folder);
        let will_be_there =
            !workspace.exists() && self.workspace_in_root().join(below_workspace).is_dir();
        if !folder.is_dir() && !will_be_there {
            let problem = self.problem(&format!("the `cwd` {} is not a folder", folder.display()));
            self.findings
                .warn(problem.hint("create it, or the server cannot start"));
        }
        folder
    }

    fn read_env_file(&mut self, name: &str) -> Vec<(String, String)> {
        let workspace = self.workspace_in_root();
        let name = self.expand(name, &workspace);
        let beside_the_config = self.file.parent().unwrap_or(self.root);
        for base in [&workspace, self.root, beside_the_config] {
            match self.read_variables(&self.environ.expand(&name, base)) {
                Ok(Some(variables)) => return variables,
                Ok(None) => {}
                Err(problem) => {
                    self.findings.error(problem);
                    return Vec::new();
                }
            }
        }

        let path = self.environ.expand(&name, &workspace);
        let mut problem = self.problem(&format!("the `envFile` {} does not exist", path.display()));
        problem.kind = Kind::NotFound;
        self.findings
            .error(problem.hint("create it, or remove the key"));
        Vec::new()
    }

    /// A confined agent may have written a file in the checkout. It must not get the launcher's
    /// variables by that, nor another file by a link.
    fn read_variables(&self, path: &Path) -> Result<Option<Vec<(String, String)>>, Problem> {
        if !self.is_confined || !path.starts_with(self.root) {
            return mcp::read_env_file(path, Dollars::Expand);
        }
        if let Ok(real) = path.canonicalize()
            && real != without_dots(path)
        {
            let problem = self.problem(&format!(
                "{} leads through a link that an agent could have made",
                path.display()
            ));
            return Err(problem.hint(format!("if {} is meant, name that", real.display())));
        }
        mcp::read_env_file(path, Dollars::Plain)
    }

    fn expand(&mut self, text: &str, workspace: &Path) -> String {
        placeholders::expand(text, &mut |placeholder| match placeholder {
            Placeholder::Bare(name) => self.variable(name),
            Placeholder::Variable { name, default } => {
                let value = self
                    .editors_value(name, workspace)
                    .or_else(|| self.variable(name));
                Some(value.or(default).unwrap_or_else(|| self.unset(name)))
            }
            Placeholder::Other(inside) => self.other(inside),
        })
    }

    fn editors_value(&self, name: &str, workspace: &Path) -> Option<String> {
        let path = match name {
            "workspaceFolder" | "workspaceRoot" => workspace.into(),
            "workspaceFolderBasename" => workspace.file_name()?.into(),
            "userHome" => self.environ.home()?,
            "pathSeparator" => PathBuf::from("/"),
            _ => return None,
        };
        Some(path.to_string_lossy().into_owned())
    }

    fn variable(&mut self, name: &str) -> Option<String> {
        let value = self.environ.get(name)?;
        if !is_public(name) {
            self.secrets.add_referenced(name, value);
        }
        Some(value.into())
    }

    /// The name stays in the text, since the agent or the server may expand it.
    fn unset(&mut self, name: &str) -> String {
        let problem = self.problem(&format!("${name} is not set"));
        self.findings
            .warn(problem.hint(format!("export it, or write `${{{name}:-default}}`")));
        format!("${{{name}}}")
    }

    fn other(&mut self, inside: &str) -> Option<String> {
        if inside == "/" {
            return Some("/".into());
        }
        let hint = "export the value as a variable, and write `${NAME}`";
        if let Some(id) = inside.strip_prefix("input:") {
            let message = format!("nobody can be asked for the input `{id}` in a run");
            self.findings.error(self.problem(&message).hint(hint));
        } else if let Some((kind, _)) = inside.split_once(':') {
            let message = format!("`${{{kind}:…}}` is not known, and stays as it is written");
            self.findings.warn(self.problem(&message).hint(hint));
        }
        None
    }

    fn problem(&self, message: &str) -> Problem {
        mcp::problem_on_line(self.file, self.line, message)
    }
}
