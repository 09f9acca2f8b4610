//! Signatures of components, in the format of `ssh-keygen -Y`.

use std::path::{Path, PathBuf};

use ssh_key::{Algorithm, HashAlg, LineEnding, PrivateKey, PublicKey, SshSig};

use crate::base::files;
use crate::base::problem::{Kind, Problem};

/// It keeps a signature of anything else, such as a commit, from passing for one of an adapter.
const NAMESPACE: &str = "paseka-adapter";
const FIRST_LINE: &str = "-----BEGIN SSH SIGNATURE-----";
const KEY_TYPE: &str = "ssh-ed25519";
const MAKE_A_KEY: &str = "make one with `ssh-keygen -t ed25519`";

/// A signature that fits its bytes.
#[derive(Clone)]
pub struct Signed {
    /// The key's fingerprint, as `ssh-keygen -l` prints it.
    pub signer: String,
    /// The key, as a line of `trusted_signers`.
    pub public_key: String,
    pub signature: String,
}

pub fn sign(key_file: &Path, bytes: &[u8]) -> Result<String, Problem> {
    let shown = key_file.display();
    let Some(text) = files::read_text(key_file)? else {
        return Err(
            Problem::of(Kind::NotFound, format!("the key {shown} does not exist")).hint(MAKE_A_KEY),
        );
    };
    let by_hand = format!(
        "sign with `ssh-keygen -Y sign -n {NAMESPACE} -f KEY FILE.wasm`, and publish without `--sign`"
    );
    if text.trim_start().starts_with("ssh-") {
        let problem = Problem::new(format!("{shown} is a public key"));
        return Err(problem.hint(format!(
            "name the private one, or if an agent holds that, {by_hand}"
        )));
    }
    let key = PrivateKey::from_openssh(with_plain_lines(&text)).map_err(|error| {
        Problem::new(format!(
            "{shown} is not an OpenSSH key of type {KEY_TYPE}: {error}"
        ))
        .hint(MAKE_A_KEY)
    })?;
    if key.algorithm() != Algorithm::Ed25519 {
        return Err(Problem::new(format!(
            "{shown} is of type {}, and not {KEY_TYPE}",
            key.algorithm()
        ))
        .hint(MAKE_A_KEY));
    }
    if key.is_encrypted() {
        return Err(Problem::new(format!("{shown} has a passphrase")).hint(by_hand));
    }
    key.sign(NAMESPACE, HashAlg::Sha512, bytes)
        .and_then(|signature| signature.to_pem(LineEnding::LF))
        .map_err(|error| Problem::new(format!("cannot sign with {shown}: {error}")))
}

/// Says who has signed these bytes. Whether that key is trusted is another question.
pub fn verify(name: &str, bytes: &[u8], signature: &str) -> Result<Signed, Problem> {
    let refusal = |why: String| {
        Problem::of(Kind::PinMismatch, format!("the signature of `{name}` {why}")).hint(format!(
            "its author can sign it again, with `ssh-keygen -Y sign -n {NAMESPACE}` and a key of type {KEY_TYPE}"
        ))
    };
    let signature = with_plain_lines(signature);
    let parsed = SshSig::from_pem(&signature)
        .map_err(|error| refusal(format!("cannot be read: {error}")))?;
    let key = PublicKey::from(parsed.public_key().clone());
    if key.algorithm() != Algorithm::Ed25519 {
        return Err(refusal(format!("is by a key of type {}", key.algorithm())));
    }
    if parsed.namespace() != NAMESPACE {
        return Err(refusal(format!(
            "was made for the namespace {:?}",
            parsed.namespace()
        )));
    }
    if key.verify(NAMESPACE, bytes, &parsed).is_err() {
        let hint = "the component has changed since it was signed; fetch it again, or if you have built it, sign it again";
        return Err(refusal("does not fit its bytes".into()).hint(hint));
    }
    Ok(Signed {
        signer: key.fingerprint(HashAlg::Sha256).to_string(),
        public_key: key.to_openssh().unwrap_or_default(),
        signature,
    })
}

/// The fingerprint of the key that a signature names. It does not show that the signature fits any bytes.
pub fn claimed_signer(signature: &str) -> Option<String> {
    let parsed = SshSig::from_pem(with_plain_lines(signature)).ok()?;
    Some(parsed.public_key().fingerprint(HashAlg::Sha256).to_string())
}

/// The fingerprint of a line from a `.pub` file, or from an `allowed_signers` file.
pub fn fingerprint(line: &str) -> Result<String, Problem> {
    let mut words = line.split_whitespace().skip_while(|word| *word != KEY_TYPE);
    let key = words
        .nth(1)
        .and_then(|data| PublicKey::from_openssh(&format!("{KEY_TYPE} {data}")).ok());
    match key {
        Some(key) => Ok(key.fingerprint(HashAlg::Sha256).to_string()),
        None => Err(Problem::new(format!(
            "this signer is not a public key of type {KEY_TYPE}"
        ))
        .hint(format!(
            "paste the line from the author's `.pub` file, which starts with `{KEY_TYPE} AAAA`"
        ))),
    }
}

/// `FILE.sig`, where `ssh-keygen` puts a signature.
pub fn file_beside(component: &Path) -> PathBuf {
    component.with_added_extension("sig")
}

pub fn beside(component: &Path) -> Result<Option<String>, Problem> {
    let path = file_beside(component);
    Ok(files::read(&path, 1 << 20)?.and_then(|bytes| recognize(&bytes, &path)))
}

/// Other tools write `.sig` files too, and those count as no signature.
pub fn recognize(bytes: &[u8], name: &Path) -> Option<String> {
    let text = files::decode(bytes, name).ok()?;
    text.trim_start().starts_with(FIRST_LINE).then_some(text)
}

/// The parser takes no blank line, and no space around a line.
fn with_plain_lines(text: &str) -> String {
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.flat_map(|line| [line, "\n"]).collect()
}
