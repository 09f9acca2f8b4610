//! The hosts that a confined program may reach, and those that it asks for.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use serde::{Deserialize, Serialize};

use super::problem::Problem;
use super::text;

/// Stands for every spelling of this machine's loopback address.
const LOCALHOST: &str = "localhost";
/// What a rule with no port allows.
const WEB_PORTS: [u16; 2] = [80, 443];
/// A sandbox has no capabilities, and so nothing in it can listen below this.
const LOWEST_LOCAL_PORT: u16 = 1024;
const LONGEST_NAME: usize = 253;
const EXAMPLES: &str =
    r#"write a host such as `packages.example`, `"*.docs.example"` or `"localhost:5432"`"#;

/// Where a connection is to go. The host is in lower case, with no brackets and no final dot.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Destination {
    pub host: String,
    pub port: u16,
}

/// One entry of an allow-list.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct HostRule {
    name: Name,
    port: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Name {
    Exact(String),
    /// Every name below this domain, but not the domain itself.
    Below(String),
    Any,
}

/// Which addresses an allowed name may lead to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// A wildcard allowed it, so whoever owns the name chose it.
    Public,
    /// The user named it.
    Private,
}

impl Destination {
    /// Reads `HOST` or `HOST:PORT`.
    pub fn parse(authority: &str, default_port: u16) -> Option<Self> {
        let (host, port) = split_port(authority)?;
        Some(Self {
            host: normal_host(host)?,
            port: port.unwrap_or(default_port),
        })
    }

    /// Where a URL leads, and whether TLS protects the way.
    pub fn of_url(url: &str) -> Option<(Self, bool)> {
        let (scheme, rest) = url.trim().split_once("://")?;
        let is_tls = match scheme.to_ascii_lowercase().as_str() {
            "https" | "wss" => true,
            "http" | "ws" => false,
            _ => return None,
        };
        let with_login = rest.split(['/', '?', '#']).next()?;
        let authority = with_login.rsplit('@').next()?;
        let destination = Self::parse(authority, if is_tls { 443 } else { 80 })?;
        Some((destination, is_tls))
    }

    pub fn is_local(&self) -> bool {
        self.host == LOCALHOST
    }

    /// The entry of `network` that would allow it.
    pub fn as_rule(&self) -> String {
        if WEB_PORTS.contains(&self.port) && !self.is_local() {
            return bracketed(&self.host);
        }
        self.to_string()
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", bracketed(&self.host), self.port)
    }
}

impl HostRule {
    pub fn parse(written: &str) -> Result<Self, Problem> {
        let shown = text::one_line(written, 80);
        let wrong = |why: &str| Problem::new(format!("`{shown}` {why}")).hint(EXAMPLES);
        if let Some((destination, _)) = Destination::of_url(written) {
            let hint = format!("write only the host: `\"{}\"`", destination.as_rule());
            return Err(wrong("is a URL").hint(hint));
        }
        if !written.is_ascii() {
            return Err(wrong("is not ASCII").hint("write the name in its `xn--` form"));
        }

        let (host, port) = split_port(written.trim()).ok_or_else(|| wrong("has no valid port"))?;
        let name = match host.strip_prefix("*.") {
            Some(domain) => domain_name(domain).map(Name::Below),
            None if host == "*" => Some(Name::Any),
            None => normal_host(host).map(Name::Exact),
        };
        let name = name.ok_or_else(|| wrong("is not a host"))?;
        let rule = Self { name, port };
        if rule.is_local() && port.is_none_or(|port| port < LOWEST_LOCAL_PORT) {
            return Err(wrong("needs a port of 1024 or above"));
        }
        Ok(rule)
    }

    /// How far the destination is trusted, if this rule allows it.
    pub fn allows(&self, destination: &Destination) -> Option<Reach> {
        let has_its_port = match self.port {
            Some(port) => port == destination.port,
            None => WEB_PORTS.contains(&destination.port),
        };
        if !has_its_port {
            return None;
        }
        match &self.name {
            Name::Exact(host) => (*host == destination.host).then_some(Reach::Private),
            Name::Below(domain) => {
                let start = destination.host.strip_suffix(domain)?;
                let is_a_name = destination.host.parse::<IpAddr>().is_err();
                (start.ends_with('.') && is_a_name).then_some(Reach::Public)
            }
            Name::Any => (!destination.is_local()).then_some(Reach::Public),
        }
    }

    /// The port of this machine that it opens, if it is such a rule.
    pub fn local_port(&self) -> Option<u16> {
        if self.is_local() { self.port } else { None }
    }

    pub fn is_any(&self) -> bool {
        self.name == Name::Any
    }

    fn is_local(&self) -> bool {
        matches!(&self.name, Name::Exact(host) if host == LOCALHOST)
    }
}

impl fmt::Display for HostRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Name::Exact(host) => f.write_str(&bracketed(host))?,
            Name::Below(domain) => write!(f, "*.{domain}")?,
            Name::Any => f.write_str("*")?,
        }
        match self.port {
            Some(port) => write!(f, ":{port}"),
            None => Ok(()),
        }
    }
}

impl From<HostRule> for String {
    fn from(rule: HostRule) -> Self {
        rule.to_string()
    }
}

impl TryFrom<String> for HostRule {
    type Error = Problem;

    fn try_from(written: String) -> Result<Self, Problem> {
        Self::parse(&written)
    }
}

/// The most trust that any of the rules gives the destination.
pub fn reach(rules: &[HostRule], destination: &Destination) -> Option<Reach> {
    rules
        .iter()
        .filter_map(|rule| rule.allows(destination))
        .max()
}

impl Reach {
    /// Nothing reaches a link-local address, which is where clouds serve their credentials.
    pub fn includes(self, address: IpAddr) -> bool {
        match unwrapped(address) {
            IpAddr::V4(v4) => !v4.is_link_local() && (self == Self::Private || is_public_v4(v4)),
            IpAddr::V6(v6) => {
                !v6.is_unicast_link_local() && (self == Self::Private || is_public_v6(v6))
            }
        }
    }
}

/// The IPv4 address inside a mapped, NAT64 or 6to4 one.
fn unwrapped(address: IpAddr) -> IpAddr {
    let IpAddr::V6(v6) = address else {
        return address;
    };
    match v6.segments() {
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => {
            Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)).into()
        }
        _ => address,
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let is_reserved = matches!(
        address.octets(),
        [0, ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18..=19, ..] | [224..=255, ..]
    );
    !is_reserved && !address.is_private() && !address.is_loopback()
}

/// All public addresses are in 2000::/3.
fn is_public_v6(address: Ipv6Addr) -> bool {
    address.segments()[0] & 0xe000 == 0x2000
}

fn split_port(authority: &str) -> Option<(&str, Option<u16>)> {
    match authority.rsplit_once(':') {
        Some((host, digits)) if !authority.ends_with(']') => {
            let is_a_number = digits.bytes().all(|byte| byte.is_ascii_digit());
            let port = digits
                .parse()
                .ok()
                .filter(|port| is_a_number && *port > 0)?;
            Some((host, Some(port)))
        }
        _ => Some((authority, None)),
    }
}

fn normal_host(host: &str) -> Option<String> {
    let normal = match host.strip_prefix('[') {
        Some(rest) => rest
            .strip_suffix(']')?
            .parse::<Ipv6Addr>()
            .ok()?
            .to_string(),
        None => domain_name(host)?,
    };
    if normal == "127.0.0.1" || normal == "::1" {
        return Some(LOCALHOST.into());
    }
    Some(normal)
}

fn domain_name(name: &str) -> Option<String> {
    let name = name.strip_suffix('.').unwrap_or(name);
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_';
    let is_a_label = |label: &str| !label.is_empty() && label.bytes().all(is_allowed);
    (name.len() <= LONGEST_NAME && name.split('.').all(is_a_label))
        .then(|| name.to_ascii_lowercase())
}

fn bracketed(host: &str) -> String {
    if host.contains(':') {
        format!("[{host}]")
    } else {
        host.into()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn allows(rule: &str, authority: &str) -> Option<Reach> {
        let destination = Destination::parse(authority, 443)?;
        HostRule::parse(rule).unwrap().allows(&destination)
    }

    #[test]
    fn a_rule_allows_its_own_names_and_ports() {
        for (rule, authority, reach) in [
            ("API.example", "api.EXAMPLE.:443", Some(Reach::Private)),
            ("api.example", "api.example:22", None),
            ("api.example:22", "api.example:443", None),
            ("api.example", "sub.api.example", None),
            ("api.example", "api.example.other.example", None),
            ("api.example", "api.example@other.example", None),
            ("*.docs.example", "a.b.docs.example:80", Some(Reach::Public)),
            ("*.docs.example", "docs.example", None),
            ("*.docs.example", "otherdocs.example", None),
            ("*", "any.example", Some(Reach::Public)),
            ("*:5432", "127.0.0.1:5432", None),
            ("127.0.0.1:5432", "[::1]:5432", Some(Reach::Private)),
        ] {
            assert_eq!(allows(rule, authority), reach, "{rule} {authority}");
        }
    }

    #[test]
    fn a_bad_rule_says_what_to_write() {
        for (rule, words) in [
            ("https://api.example:8443/v1", "\"api.example:8443\""),
            ("localhost", "1024"),
            ("localhost:80", "1024"),
            ("a.*.example", "is not a host"),
            ("api.example:99999", "port"),
            ("bücher.example", "xn--"),
            ("", "is not a host"),
        ] {
            let problem = HostRule::parse(rule).unwrap_err().to_string();
            assert!(problem.contains(words), "{problem}");
        }
    }

    #[test]
    fn a_wildcard_reaches_only_public_addresses_and_nothing_reaches_link_local_ones() {
        let reaches = |address: &str| {
            [Reach::Public, Reach::Private].map(|reach| reach.includes(address.parse().unwrap()))
        };
        for address in ["203.0.113.7", "2001:db8::7"] {
            assert_eq!(reaches(address), [true, true], "{address}");
        }
        for address in [
            "127.0.0.2",
            "0.0.0.0",
            "10.1.2.3",
            "100.64.0.1",
            "::",
            "fd00::1",
            "::ffff:10.0.0.1",
            "64:ff9b::a00:1",
        ] {
            assert_eq!(reaches(address), [false, true], "{address}");
        }
        for address in ["169.254.0.7", "::ffff:169.254.0.7", "fe80::7"] {
            assert_eq!(reaches(address), [false, false], "{address}");
        }
    }

    proptest! {
        #![proptest_config(crate::base::seeded())]

        #[test]
        fn the_advice_for_a_destination_allows_it(authority in "[a-cA.-]{1,8}(:[0-9]{1,5})?") {
            if let Some(destination) = Destination::parse(&authority, 443) {
                let rule = HostRule::parse(&destination.as_rule()).unwrap();
                prop_assert_eq!(rule.allows(&destination), Some(Reach::Private));
                prop_assert_eq!(HostRule::parse(&rule.to_string()), Ok(rule));
            }
        }
    }
}
