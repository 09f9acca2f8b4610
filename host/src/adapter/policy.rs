//! What a colony demands of an adapter before it is compiled.

use super::signature::{self, Signed};
use crate::base::problem::{Kind, Place, Problem};
use crate::yaml::Declared;

/// The source of a pin that came with paseka. No policy applies to it.
pub const BUILTIN: &str = "builtin";

/// Each place is where the colony says so.
#[derive(Clone, Default)]
pub struct Policy {
    pub pins_required: Option<Place>,
    pub signatures_required: Option<Place>,
    /// Public keys.
    pub trusted_signers: Vec<Declared<String>>,
    /// How a source may start.
    pub allowed_sources: Option<Declared<Vec<String>>>,
}

impl Policy {
    /// `source` is spelt as in the lock.
    pub fn admit_source(&self, source: &str) -> Result<(), Problem> {
        let Some(allowed) = &self.allowed_sources else {
            return Ok(());
        };
        if source == BUILTIN
            || allowed
                .value
                .iter()
                .any(|start| is_below(source, start.trim()))
        {
            return Ok(());
        }
        let problem = Problem::of(
            Kind::Forbidden,
            format!("this colony takes no adapter from {source}"),
        );
        Err(problem
            .at(&allowed.at)
            .hint("if you trust it, add it to `adapters.allowed_sources`, spelt as it is here, whole or up to a `/` or a `:`"))
    }

    /// A signature that is there must fit, whatever the colony demands.
    pub fn admit_bytes(
        &self,
        name: &str,
        source: &str,
        bytes: &[u8],
        signature: Option<&str>,
    ) -> Result<Option<Signed>, Problem> {
        let signed = signature
            .map(|signature| signature::verify(name, bytes, signature))
            .transpose()?;
        let Some(required_at) = self
            .signatures_required
            .as_ref()
            .filter(|_| source != BUILTIN)
        else {
            return Ok(signed);
        };
        let (fault, hint) = match &signed {
            Some(known) if self.trusts(&known.signer) => return Ok(signed),
            Some(unknown) => (
                format!("is signed by {}, which is not a trusted signer", unknown.signer),
                format!("if you know that this key is its author's, add it to `adapters.trusted_signers`: {}", unknown.public_key),
            ),
            None => (
                "is not signed".into(),
                "its author can publish it with `--sign KEY`, or put the `.sig` of `ssh-keygen -Y sign -n paseka-adapter` beside its file; for a pin, `paseka adapter update` then takes the signature".into(),
            ),
        };
        let message = format!("this colony requires signatures, and the adapter `{name}` {fault}");
        Err(Problem::of(Kind::PinMismatch, message)
            .at(required_at)
            .hint(hint))
    }

    pub fn trusts(&self, signer: &str) -> bool {
        let is_the_signer = |key: &Declared<String>| {
            signature::fingerprint(&key.value).is_ok_and(|known| known == signer)
        };
        self.trusted_signers.iter().any(is_the_signer)
    }
}

/// A start covers only whole names, so `team` does not allow `team-other`.
fn is_below(source: &str, start: &str) -> bool {
    const BORDERS: [char; 3] = ['/', ':', '@'];
    match source.strip_prefix(start) {
        Some(rest) => rest.is_empty() || rest.starts_with(BORDERS) || start.ends_with(BORDERS),
        None => false,
    }
}
