//! The reply to `initialize`, and the requests that depend on what it advertises.

use paseka_adapter::json::{self, Raw};
use paseka_adapter::{Outcome, Output, Request, ResumeVerdict};
use paseka_jsonrpc::{MethodCall, text_blocks};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::habits::Habits;
use crate::mcp::{self, McpCapabilities};
use crate::vendor::{Quirk, SESSION_LOAD, SESSION_RESUME, Vendor};

pub const PROTOCOL_VERSION: u64 = 1;

// Grok's login methods that need no person. Its others open a browser.
const XAI_KEY: &str = "xai.api_key";
const XAI_SAVED_LOGIN: &str = "cached_token";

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
    #[serde(rename = "_meta", deserialize_with = "json::lenient")]
    meta: Meta,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Meta {
    /// Grok names here the login method that it would use itself.
    default_auth_method_id: String,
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

    pub fn can_close_session(&self) -> bool {
        self.agent_capabilities.session_capabilities.close.is_some()
    }

    /// Gives a failure if the agent speaks another version of ACP, or is too old itself.
    pub fn check_versions(
        &self,
        vendor: &Vendor,
        request: &Request,
        out: &mut Output,
    ) -> Option<Outcome> {
        if let Some(version) = self.protocol_version
            && version != PROTOCOL_VERSION
        {
            let error = format!("the agent speaks version {version} of ACP, and paseka version 1");
            return Some(Outcome::failed(error));
        }

        if request.wrapped {
            return None;
        }
        self.check_agent_version(vendor, out)
    }

    fn check_agent_version(&self, vendor: &Vendor, out: &mut Output) -> Option<Outcome> {
        let version = parse_version(&self.agent_info.version)?;
        let agent = format!("{} {}", vendor.id, self.agent_info.version);

        if vendor.has(Quirk::NeedsClientTerminal) && matches!(version, [0, 37 | 38, _]) {
            out.warn(format!(
                "{agent} has no shell here: it needs ACP's `terminal/*`, which paseka leaves out"
            ));
        }

        if !vendor.has(Quirk::VersionInHandshake) {
            return None;
        }
        let minimum = vendor.min_version?;
        if version < parse_version(minimum)? {
            let failure = Outcome::failed(format!("{agent} is too old"));
            return Some(failure.hint(format!("install {minimum} or later")));
        }
        None
    }

    /// The params of `authenticate`, if it is to be sent.
    pub fn authenticate_params(
        &self,
        vendor: &Vendor,
        request: &Request,
    ) -> Result<Option<Value>, Box<Outcome>> {
        let Some(method) = self.choose_auth_method(vendor, request) else {
            return Ok(None);
        };
        if !self.offers_auth_method(method) {
            let error = format!("the agent does not offer the login method `{method}`");
            let failure = Outcome::failed(error).hint(self.login_hint(vendor));
            return Err(Box::new(failure));
        }

        let mut params = json!({"methodId": method});
        if vendor.has(Quirk::XaiLogin) {
            params["_meta"] = json!({"headless": true});
        }
        Ok(Some(params))
    }

    fn choose_auth_method<'a>(&self, vendor: &Vendor, request: &'a Request) -> Option<&'a str> {
        if let Some(method) = request.option("auth_method") {
            return Some(method);
        }
        if !vendor.has(Quirk::XaiLogin) || self.auth_methods.is_empty() {
            return None;
        }
        Some(self.choose_xai_login(vendor, request))
    }

    /// Grok offers the key's method only if it has found a key, which may be in its own config.
    fn choose_xai_login(&self, vendor: &Vendor, request: &Request) -> &'static str {
        if !self.offers_auth_method(XAI_KEY) {
            return XAI_SAVED_LOGIN;
        }

        let has_key_variable = vendor
            .access
            .only_credential()
            .is_some_and(|variable| request.has_variable(variable));
        let agent_prefers_key = self.meta.default_auth_method_id == XAI_KEY;
        if has_key_variable || agent_prefers_key || !self.offers_auth_method(XAI_SAVED_LOGIN) {
            XAI_KEY
        } else {
            XAI_SAVED_LOGIN
        }
    }

    fn offers_auth_method(&self, id: &str) -> bool {
        self.auth_methods.iter().any(|method| method.id == id)
    }

    pub fn login_hint(&self, vendor: &Vendor) -> String {
        let credential = vendor.access.only_credential().unwrap_or("its API key");
        let hint = format!("log in with the agent's own CLI, or set {credential}");
        if self.auth_methods.is_empty() {
            return hint;
        }

        let ids: Vec<&str> = self
            .auth_methods
            .iter()
            .map(|method| method.id.as_str())
            .collect();
        format!("{hint}; the option `auth_method` takes: {}", ids.join(", "))
    }

    /// The call that starts a session, or continues one.
    pub fn open_session_call(
        &self,
        vendor: &Vendor,
        request: &Request,
        out: &mut Output,
    ) -> Result<MethodCall, Box<Outcome>> {
        let mut params = self.session_params(vendor, request, out);

        let Some(session_id) = request.resume_id() else {
            params["agentAlias"] = json!(request.option("agent_alias"));
            if vendor.has(Quirk::ModelInNewSession) {
                params["model"] = json!(request.model);
            }
            return Ok(MethodCall {
                method: "session/new",
                params,
            });
        };

        let Some(method) = self.resume_method(vendor) else {
            let failure = Outcome::failed("the agent cannot continue a session");
            return Err(Box::new(failure.resume(ResumeVerdict::Rejected)));
        };
        params["sessionId"] = json!(session_id);
        Ok(MethodCall { method, params })
    }

    /// The params that a new session and a continued one share.
    fn session_params(&self, vendor: &Vendor, request: &Request, out: &mut Output) -> Value {
        let mcp_capabilities = &self.agent_capabilities.mcp_capabilities;
        let servers = mcp::server_entries(vendor, request, mcp_capabilities, out);
        let mut params = json!({"cwd": request.workspace, "mcpServers": servers});

        if let Some(system) = &request.system_prompt
            && self.takes_system_prompt()
        {
            let content = text_blocks(&system.text);
            params["systemPrompt"] = json!({"mode": "append", "content": content});
        }
        if vendor.has(Quirk::ProjectDirInMeta) {
            params["_meta"] = json!({"qwenpaw.coding_project_dir": request.workspace});
        }
        params
    }

    fn resume_method(&self, vendor: &Vendor) -> Option<&'static str> {
        let capabilities = &self.agent_capabilities;
        if let Some(method) = vendor.resume_method {
            Some(method)
        } else if capabilities.session_capabilities.resume.is_some() {
            Some(SESSION_RESUME)
        } else if capabilities.load_session {
            Some(SESSION_LOAD)
        } else {
            None
        }
    }

    /// The params of `session/prompt`.
    pub fn prompt_params(&self, vendor: &Vendor, request: &Request, session_id: &str) -> Value {
        let mut text = if self.takes_system_prompt() {
            request.prompt.clone()
        } else {
            request.joined_with("\n\n---\n\n")
        };
        // Agents run such a prompt as a command of their own, even after leading spaces.
        if text.trim_start().starts_with(['/', '$']) {
            text.insert_str(0, "Task:\n");
        }

        let mut params = json!({"sessionId": session_id, "prompt": text_blocks(&text)});
        if vendor.has(Quirk::PromptAsContent) {
            params["content"] = text_blocks(&text);
        }
        params
    }

    fn takes_system_prompt(&self) -> bool {
        let capabilities = &self.agent_capabilities.session_capabilities;
        capabilities.system_prompt.is_some()
    }
}

/// Reads the three numbers of a version such as `v1.2.3-beta`.
fn parse_version(text: &str) -> Option<[u64; 3]> {
    let mut parts = text.trim_start_matches('v').split(['.', '-', '+']);
    let major = parts.next()?.parse().ok()?;
    let minor = parts.next()?.parse().ok()?;
    let patch = parts.next()?.parse().ok()?;
    Some([major, minor, patch])
}
