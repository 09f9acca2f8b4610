//! Binding each key to its hosts, so that the agent gets only a stand-in for it.

use std::collections::BTreeSet;

use super::Confinement;
use crate::adapter::mcp::Server;
use crate::base::environ::is_variable_name;
use crate::base::hosts::{Destination, HostRule};
use crate::base::problem::{Findings, Problem};
use crate::plan::Spec;
use crate::plan::briefing::Facts;
use crate::plan::merge::environment::Environment;
use crate::proxy::Policy;
use crate::proxy::keys::{Key, conceal};
use crate::secret::{SHORTEST, Secrets, rule};
use crate::yaml;

/// Binds the keys that the colony names: those in `secrets`, and those of its MCP servers.
pub(super) struct Binder<'a> {
    pub facts: &'a Facts<'a>,
    pub policy: &'a mut Policy,
    pub secrets: &'a mut Secrets,
    pub findings: &'a mut Findings,
}

impl Binder<'_> {
    pub fn bind_variables(&mut self, environment: &mut Environment) {
        let facts = self.facts;
        for (name, layers) in &facts.layered.params.sandbox.secrets {
            let hosts: Vec<HostRule> = layers
                .0
                .iter()
                .flat_map(|layer| layer.value.clone())
                .collect();
            if let Err(problem) = check_binding(name, &hosts) {
                self.findings.error(problem.at_some(layers.place()));
                continue;
            }
            self.policy.hosts.extend_from_slice(&hosts);

            let value = environment
                .get(name)
                .or_else(|| facts.colony.environ.get(name).map(String::from));
            let problem = match value {
                Some(value) if value.len() >= SHORTEST => {
                    self.secrets.add(name, &value);
                    environment.set_hidden(name, &value);
                    bind(self.policy, name, &value, hosts, facts.site);
                    continue;
                }
                Some(_) => Problem::new(format!(
                    "{name} has under {SHORTEST} bytes, too few for a stand-in, and is left out"
                ))
                .hint("if the agent may see it, pass it in `params.env`"),
                None => Problem::new(format!("the secret {name} is not set")).hint("export it"),
            };
            environment.unset(name);
            self.findings.warn(problem.at_some(layers.place()));
        }
        put_stand_ins(environment, &self.policy.keys, |_| true);
    }

    pub fn bind_servers(&mut self, servers: &mut [Server]) {
        for server in servers.iter().filter(|server| !server.url.is_empty()) {
            if let Err(problem) = self.bind_server(server) {
                let problem =
                    problem.followed_by(&format!(", in the MCP server `{}`", server.name));
                self.findings
                    .error(problem.at_some(yaml::place_of(&self.facts.subject.bee.mcp_config)));
            }
        }

        for server in servers {
            for (name, value) in server.named_values() {
                if let Some(concealed) = self.concealed(value) {
                    *value = self.secrets.reference_to(name, &concealed);
                }
            }
            for text in server.command.iter_mut().chain([&mut server.url]) {
                if let Some(concealed) = self.concealed(text) {
                    *text = self.secrets.refer_withheld(&concealed).into_owned();
                }
            }
        }
    }

    fn bind_server(&mut self, server: &Server) -> Result<(), Problem> {
        let url = self.secrets.expand(&server.url, false);
        let mut found = Vec::new();
        for secret in rule::secrets_of_urls(&url) {
            found.push((server.name.clone(), secret.to_owned()));
        }
        for (_, value) in &server.headers {
            found.extend(self.secrets.all_in(&self.secrets.expand(value, false)));
        }
        found.retain(|(_, value)| value.len() >= SHORTEST);

        let host = host_of(&url, !found.is_empty())?;
        for (name, value) in found {
            let value = rule::token_after_scheme(&value).unwrap_or(&value);
            bind(
                self.policy,
                &name,
                value,
                vec![host.clone()],
                self.facts.site,
            );
        }
        self.policy.hosts.push(host);
        Ok(())
    }

    /// `None` if the text has no bound key in it.
    fn concealed(&self, with_references: &str) -> Option<String> {
        let real = self.secrets.expand(with_references, false);
        let concealed = conceal(&self.policy.keys, &real);
        (concealed != real).then_some(concealed)
    }
}

/// What one invocation may reach, with the adapter's own hosts and keys.
pub struct Network {
    pub policy: Policy,
    pub warnings: Vec<Problem>,
}

impl Network {
    /// Puts stand-ins for the agent's credentials into its environment. `chosen` is the one that
    /// the adapter asked for.
    pub fn new(
        spec: &Spec,
        confinement: &Confinement,
        chosen: Option<&str>,
        environment: &mut Environment,
    ) -> Result<Self, Problem> {
        let about = spec.agent.adapter.about();
        let mut policy = confinement.policy.clone();
        policy.hosts.extend(about.network.hosts.iter().cloned());
        policy
            .needless
            .extend(about.network.needless_hosts.iter().cloned());

        let named_source = spec.agent.provider.api_key_env.get().map(String::as_str);
        let is_source_visible = named_source.is_some_and(|name| environment.is_declared(name));
        let mut unbound = Vec::from_iter(named_source);
        unbound.extend(chosen);
        for name in credentials_in_use(spec, chosen) {
            let is_visible =
                environment.is_declared(name) || (is_source_visible && Some(name) == chosen);
            let value = environment
                .get(name)
                .or_else(|| spec.environ.get(name).map(String::from));
            let is_a_key = value.as_ref().is_some_and(|value| value.len() >= SHORTEST);
            let hosts = hosts_of_credential(spec, name, environment, is_a_key && !is_visible)?;
            policy.hosts.extend_from_slice(&hosts);
            policy.providers.extend_from_slice(&hosts);
            let Some(value) = value.filter(|_| !hosts.is_empty()) else {
                continue;
            };

            environment.set_hidden(name, &value);
            if is_visible {
                unbound.retain(|other| *other != name);
            } else if is_a_key {
                bind(&mut policy, name, &value, hosts, &spec.site);
            }
        }
        let declared: BTreeSet<&String> = spec.agent.params.env.keys().collect();
        put_stand_ins(environment, &policy.keys, |name| {
            !declared.contains(&name.to_owned())
        });

        if let Some(name) = unbound
            .into_iter()
            .find(|name| is_exposed(spec, name, environment, is_source_visible))
        {
            return Err(unbound_key(spec, name));
        }
        policy.hosts.sort();
        policy.hosts.dedup();
        let needs_hosts = policy.hosts.is_empty() && spec.agent.form != crate::plan::Form::Script;
        let warnings = needs_hosts.then(|| no_hosts(spec)).into_iter().collect();
        Ok(Self { policy, warnings })
    }
}

/// The chosen one and those for the same hosts, such as a token in place of a key. With none
/// chosen, the agent picks among all.
fn credentials_in_use<'a>(spec: &'a Spec, chosen: Option<&str>) -> Vec<&'a str> {
    let about = spec.agent.adapter.about();
    let mut names: Vec<&str> = about.credentials().collect();
    let Some(chosen) = chosen else {
        return names;
    };
    let key_hosts = &about.network.key_hosts;
    names.retain(|name| match (key_hosts.get(*name), key_hosts.get(chosen)) {
        (Some(own), Some(others)) => !own.is_disjoint(others),
        _ => *name == chosen,
    });
    names
}

fn hosts_of_credential(
    spec: &Spec,
    name: &str,
    environment: &Environment,
    gets_a_stand_in: bool,
) -> Result<Vec<HostRule>, Problem> {
    let network = &spec.agent.adapter.about().network;
    let mut hosts = Vec::from_iter(network.key_hosts.get(name).into_iter().flatten().cloned());
    for (variable, credentials) in &network.base_urls {
        if let Some(url) = environment
            .get(variable)
            .filter(|url| !url.trim().is_empty())
            && credentials.contains(name)
        {
            let host = host_of(&url, gets_a_stand_in)
                .map_err(|problem| problem.followed_by(&format!(", in {variable}")))?;
            hosts.push(host);
        }
    }
    Ok(hosts)
}

/// Whether the agent would see a real key that no line of the colony gave it.
fn is_exposed(spec: &Spec, name: &str, environment: &Environment, is_source_visible: bool) -> bool {
    let holds_a_secret = environment
        .get(name)
        .is_some_and(|value| spec.secrets.find(&value).is_some());
    holds_a_secret && !environment.is_declared(name) && !is_source_visible
}

fn host_of(url: &str, carries_a_key: bool) -> Result<HostRule, Problem> {
    let Some((destination, is_tls)) = Destination::of_url(url) else {
        return Err(Problem::new("the sandbox cannot tell the host of a URL")
            .hint("start it with `https://` and a host"));
    };
    if carries_a_key && !is_tls && !destination.is_local() {
        let message =
            format!("the sandbox never sends a key over plain HTTP, as it would to {destination}");
        return Err(Problem::new(message)
            .hint("use `https://`, or let the agent see the key by passing it in `params.env`"));
    }
    HostRule::parse(&destination.as_rule())
}

/// A value that is bound already gets more hosts, and keeps its stand-in.
fn bind(
    policy: &mut Policy,
    name: &str,
    value: &str,
    hosts: Vec<HostRule>,
    site: &crate::plan::Site,
) {
    let is_the_same = |key: &&mut Key| key.value == value || key.stand_in == value;
    if let Some(known) = policy.keys.iter_mut().find(is_the_same) {
        let new_hosts: Vec<HostRule> = hosts
            .into_iter()
            .filter(|host| !known.hosts.contains(host))
            .collect();
        return known.hosts.extend(new_hosts);
    }
    let namesakes = policy.keys.iter().filter(|key| key.name == name).count();
    let owner = format!("{} {namesakes}", site.store.dir.display());
    policy.keys.push(Key::new(name, value, hosts, &owner));
}

fn put_stand_ins(environment: &mut Environment, keys: &[Key], applies_to: impl Fn(&str) -> bool) {
    for (name, value) in environment.variables.clone() {
        let (Some(name), Some(value)) = (name.to_str(), value.to_str()) else {
            continue;
        };
        let concealed = conceal(keys, value);
        if concealed != value && applies_to(name) {
            environment.set_hidden(name, &concealed);
        }
    }
}

fn check_binding(name: &str, hosts: &[HostRule]) -> Result<(), Problem> {
    if !is_variable_name(name) {
        let problem = Problem::new("a key of `secrets` is not a variable's name");
        return Err(problem.hint("write the name with no `$`, and never the value"));
    }
    if hosts.is_empty() || hosts.iter().any(HostRule::is_any) {
        let problem = Problem::new(format!(
            "the secret {name} needs the hosts that may get it, and `*` is none"
        ));
        return Err(problem.hint(format!("write `{name}: [api.example]`")));
    }
    Ok(())
}

fn unbound_key(spec: &Spec, name: &str) -> Problem {
    let id = spec.agent.adapter.id();
    let message = format!(
        "the adapter `{id}` does not say which host gets the key in {name}, so the sandbox cannot pass it on"
    );
    let hint = format!(
        "name the provider's host in the params, as in `sandbox: {{secrets: {{{name}: [api.example]}}}}`, and any \
         other host under `network`"
    );
    Problem::new(message)
        .at_some(spec.agent.params.sandbox.switch.place())
        .hint(hint)
}

fn no_hosts(spec: &Spec) -> Problem {
    let message = format!(
        "the adapter `{}` declares no host for this launch, so its agent can reach none",
        spec.agent.adapter.id()
    );
    let hint = "list them in the params, as in `sandbox: {network: [api.example], secrets: {API_KEY: [api.example]}}`";
    Problem::new(message)
        .at_some(spec.agent.params.sandbox.switch.place())
        .hint(hint)
}
