//! The `nats` keys: how a machine reaches the server, and what the colony keeps there.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use crate::base::problem::Problem;
use crate::base::{duration, text};
use crate::yaml::{Declared, raise};

/// In the machine's files. A path may start with `~`, or be relative to its file.
#[derive(Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Bus {
    /// The NATS server, such as `nats://127.0.0.1:4222`.
    pub url: Option<String>,
    /// A `.creds` file.
    #[serde(alias = "creds", alias = "creds_file", alias = "credentials_file")]
    pub credentials: Option<Declared<String>>,
    /// A file with the seed of an nkey.
    #[serde(alias = "nkey_file")]
    pub nkey: Option<Declared<String>>,
    pub tls: Tls,
}

#[derive(Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Tls {
    /// The authority of the server's certificate, if the system does not know it.
    #[serde(alias = "ca_file")]
    pub ca: Option<Declared<String>>,
    /// This machine's certificate.
    #[serde(alias = "cert_file")]
    pub cert: Option<Declared<String>>,
    /// That certificate's key.
    #[serde(alias = "key_file")]
    pub key: Option<Declared<String>>,
}

/// In `colony.yaml`.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Server {
    /// The default is `paseka.<slug>`.
    pub subject_prefix: Option<Declared<String>>,
    /// The git remote, by name or address, through which reactors in several clones share their traces' branches.
    pub git_remote: Option<Declared<String>>,
    /// The stream of events.
    pub stream: Retention,
    /// The bucket of accounts and leases.
    pub bucket: Retention,
}

/// What is left out stays as the server has it.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    /// Such as `1GiB`.
    pub max_bytes: Option<Size>,
    /// Such as `30d`. Only the stream can have one.
    pub max_age: Option<Declared<Age>>,
    /// On how many servers of a cluster it is kept, from 1 to 5.
    pub replicas: Option<Declared<u8>>,
}

#[derive(Clone, Copy, JsonSchema)]
pub struct Size(#[schemars(with = "serde_json::Value")] pub i64);

#[derive(Clone, Copy, JsonSchema)]
pub struct Age(#[schemars(with = "String")] pub std::time::Duration);

impl Server {
    pub fn faults(&self) -> Vec<Problem> {
        let mut faults = Vec::new();
        for replicas in [&self.stream.replicas, &self.bucket.replicas]
            .into_iter()
            .flatten()
        {
            if !(1..=5).contains(&replicas.value) {
                faults.push(
                    Problem::new("JetStream keeps from 1 to 5 replicas")
                        .at(&replicas.at)
                        .hint("write 1, 3 or 5"),
                );
            }
        }
        if let Some(age) = &self.bucket.max_age {
            faults.push(
                Problem::new("the bucket's entries must last as long as their traces")
                    .at(&age.at)
                    .hint("remove `max_age`; `paseka prune` empties the bucket"),
            );
        }
        faults
    }
}

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = String::deserialize(deserializer)?;
        let (number, unit) = text::split_while(written.trim(), |c| c.is_ascii_digit());
        // As in the server's own configuration, every unit is a power of 1,024.
        let shift = match unit
            .trim()
            .to_ascii_lowercase()
            .trim_end_matches('b')
            .trim_end_matches('i')
        {
            "" => Some(0),
            "k" => Some(10),
            "m" => Some(20),
            "g" => Some(30),
            "t" => Some(40),
            _ => None,
        };
        let bytes = number
            .parse::<i64>()
            .ok()
            .zip(shift)
            .and_then(|(count, shift)| count.checked_mul(1 << shift));
        let problem = || {
            Problem::new(format!("`{}` is not a size", text::one_line(&written, 60)))
                .hint("write one such as 512MiB or 2GiB")
        };
        bytes
            .filter(|bytes| *bytes > 0)
            .map(Self)
            .ok_or_else(|| raise(problem()))
    }
}

impl<'de> Deserialize<'de> for Age {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        duration::parse_age(&String::deserialize(deserializer)?)
            .map(Self)
            .map_err(raise)
    }
}
