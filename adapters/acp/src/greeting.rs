//! From the reply to `initialize` to the request that opens a session, and the prompt.

use paseka_adapter::json::{self, Raw};
use paseka_adapter::{McpServer, Outcome, Output, Pair, Request, ResumeVerdict};
use paseka_jsonrpc::text_blocks;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::habits::Habits;
use crate::vendor::{LOAD, Quirk, RESUME, Vendor};

pub const PROTOCOL_VERSION: u64 = 1;

/// The reply to `initialize`. A capability that is missing is one that the agent lacks.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Greeting {
    #[serde(deserialize_with = "json::lenient")]
    protocol_version: Option<u64>,
    #[serde(deserialize_with = "json::lenient")]
    agent_info: AgentInfo,
    #[serde(deserialize_with = "json::lenient")]
    auth_methods: Vec<AuthMethod>,
    #[serde(deserialize_with = "json::lenient")]
    agent_capabilities: Capabilities,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AgentInfo {
    name: String,
    version: String,
}

#[derive(Deserialize)]
struct AuthMethod {
    id: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Capabilities {
    #[serde(deserialize_with = "json::lenient")]
    load_session: bool,
    #[serde(deserialize_with = "json::lenient")]
    mcp_capabilities: McpCapabilities,
    #[serde(deserialize_with = "json::lenient")]
    session_capabilities: SessionCapabilities,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct McpCapabilities {
    http: bool,
    sse: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SessionCapabilities {
    resume: Option<Raw>,
    close: Option<Raw>,
    system_prompt: Option<Raw>,
}

impl Greeting {
    pub fn habits(&self) -> Habits {
        Habits::of(&self.agent_info.name)
    }

    pub fn can_close(&self) -> bool {
        self.agent_capabilities.session_capabilities.close.is_some()
    }

    /// Why this agent cannot be used, if it cannot.
    pub fn objection(
        &self,
        vendor: &Vendor,
        request: &Request,
        out: &mut Output,
    ) -> Option<Outcome> {
        if let Some(version) = self
            .protocol_version
            .filter(|version| *version != PROTOCOL_VERSION)
        {
            return Some(Outcome::failed(format!(
                "the agent speaks version {version} of ACP, and paseka version 1"
            )));
        }
        let found = &self.agent_info.version;
        let version = version(found).filter(|_| !request.wrapped)?;
        if vendor.has(Quirk::NeedsClientTerminal) && matches!(version, [0, 37 | 38, _]) {
            out.warn(format!(
                "{} {found} has no shell here: it needs ACP's `terminal/*`, which paseka leaves out",
                vendor.id
            ));
        }
        let minimum = vendor
            .min_version
            .filter(|_| vendor.has(Quirk::VersionInHandshake))?;
        (Some(version) < self::version(minimum)).then(|| {
            Outcome::failed(format!("{} {found} is too old", vendor.id))
                .hint(format!("install {minimum} or later"))
        })
    }

    /// The params of `authenticate`, if it is to be sent.
    pub fn login(&self, vendor: &Vendor, request: &Request) -> Result<Option<Value>, Box<Outcome>> {
        let offers = |id: &str| self.auth_methods.iter().any(|method| method.id == id);
        let has_key = vendor
            .credential
            .is_some_and(|variable| request.has_variable(variable));
        let method = match request.option("auth_method") {
            Some(method) => method,
            None if !vendor.has(Quirk::XaiLogin) || self.auth_methods.is_empty() => {
                return Ok(None);
            }
            None if has_key && offers("xai.api_key") => "xai.api_key",
            None => "cached_token",
        };
        if !offers(method) {
            let failure = Outcome::failed(format!(
                "the agent does not offer the login method `{method}`"
            ));
            return Err(Box::new(failure.hint(self.login_hint(vendor))));
        }
        let meta = vendor
            .has(Quirk::XaiLogin)
            .then(|| json!({"headless": true}));
        Ok(Some(json!({"methodId": method, "_meta": meta})))
    }

    pub fn login_hint(&self, vendor: &Vendor) -> String {
        let mut hint = format!(
            "log in with the agent's own CLI, or set {}",
            vendor.credential.unwrap_or("its API key")
        );
        if !self.auth_methods.is_empty() {
            let ids: Vec<&str> = self
                .auth_methods
                .iter()
                .map(|method| method.id.as_str())
                .collect();
            hint.extend(["; the option `auth_method` takes: ", &ids.join(", ")]);
        }
        hint
    }

    /// The method that opens the session, and its params.
    pub fn open(
        &self,
        vendor: &Vendor,
        request: &Request,
        out: &mut Output,
    ) -> Result<(&'static str, Value), Box<Outcome>> {
        let mut params =
            json!({"cwd": request.workspace, "mcpServers": self.mcp_servers(vendor, request, out)});
        if let Some(system) = request
            .system_prompt
            .as_ref()
            .filter(|_| self.takes_system_prompt())
        {
            params["systemPrompt"] =
                json!({"mode": "append", "content": text_blocks(&system.text)});
        }
        if vendor.has(Quirk::ProjectDirInMeta) {
            params["_meta"] = json!({"qwenpaw.coding_project_dir": request.workspace});
        }
        let Some(id) = request.resume_id() else {
            params["agentAlias"] = json!(request.option("agent_alias"));
            params["model"] = json!(
                request
                    .model
                    .as_ref()
                    .filter(|_| vendor.has(Quirk::ModelInNewSession))
            );
            return Ok(("session/new", params));
        };
        params["sessionId"] = json!(id);
        let capabilities = &self.agent_capabilities;
        let resume = capabilities
            .session_capabilities
            .resume
            .is_some()
            .then_some(RESUME);
        match vendor
            .reopen
            .or(resume)
            .or(capabilities.load_session.then_some(LOAD))
        {
            Some(method) => Ok((method, params)),
            None => Err(Box::new(
                Outcome::failed("the agent cannot continue a session")
                    .resume(ResumeVerdict::Rejected),
            )),
        }
    }

    /// The params of `session/prompt`.
    pub fn prompt(&self, vendor: &Vendor, request: &Request, session_id: &str) -> Value {
        let mut text = if self.takes_system_prompt() {
            request.prompt.clone()
        } else {
            request.joined_with("\n\n---\n\n")
        };
        // Agents run such a prompt as a command of their own, even after leading spaces.
        if text.trim_start().starts_with(['/', '$']) {
            text.insert_str(0, "Task:\n");
        }
        let content = vendor
            .has(Quirk::PromptAsContent)
            .then(|| text_blocks(&text));
        json!({"sessionId": session_id, "prompt": text_blocks(&text), "content": content})
    }

    fn takes_system_prompt(&self) -> bool {
        self.agent_capabilities
            .session_capabilities
            .system_prompt
            .is_some()
    }

    /// One server of a transport that the agent lacks can fail the whole session.
    fn mcp_servers(&self, vendor: &Vendor, request: &Request, out: &mut Output) -> Vec<Value> {
        let McpCapabilities { http, sse } = self.agent_capabilities.mcp_capabilities;
        let mut entries = Vec::new();
        for server in request
            .mcp_servers
            .iter()
            .flatten()
            .filter(|_| !vendor.has(Quirk::IgnoresMcp))
        {
            let McpServer {
                name, transport, ..
            } = server;
            let advertised = if transport == "sse" { sse } else { http };
            if let Some((command, args)) = server.command.split_first() {
                entries
                    .push(json!({"name": name, "command": command, "args": args, "env": named(&server.env)}));
            } else if advertised || vendor.has(Quirk::UnadvertisedMcp) {
                entries.push(json!({"type": transport, "name": name, "url": server.url, "headers": named(&server.headers)}));
            } else {
                out.warn(format!(
                    "MCP server `{name}` is left out: the agent has no {transport} transport"
                ));
            }
        }
        entries
    }
}

fn named(pairs: &[Pair]) -> Value {
    pairs
        .iter()
        .map(|pair| json!({"name": pair.key, "value": pair.value}))
        .collect()
}

fn version(text: &str) -> Option<[u64; 3]> {
    let mut parts = text
        .trim_start_matches('v')
        .split(['.', '-', '+'])
        .map(|part| part.parse().ok());
    Some([parts.next()??, parts.next()??, parts.next()??])
}
