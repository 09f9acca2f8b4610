//! The certificates of one sandbox: the roots that the launcher trusts, and an authority of its own.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use rustls::{ClientConfig, RootCertStore, ServerConfig};

use crate::base::environ::Environ;
use crate::base::problem::{Kind, Problem};
use crate::base::{files, id, tls};

/// Where distributions keep their roots.
const SYSTEM_BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];
const BUNDLE_LIMIT: u64 = 16 << 20;
const HTTP_1: &[u8] = b"http/1.1";

/// Its key never leaves the launcher's memory.
pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn new() -> Result<Self, Problem> {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let name = format!("paseka sandbox {}", id::random_hex::<4>());
        params.distinguished_name.push(DnType::CommonName, name);
        let key = KeyPair::generate().map_err(no_certificate)?;
        let issuer = CertifiedIssuer::self_signed(params, key).map_err(no_certificate)?;
        Ok(Self(issuer))
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// What lets the proxy answer as this host.
    pub fn pose_as(&self, host: &str) -> Result<Arc<ServerConfig>, Problem> {
        let mut names = vec![host.to_owned()];
        if host == "localhost" {
            names.extend(["127.0.0.1".into(), "::1".into()]);
        }
        let mut params = CertificateParams::new(names).map_err(no_certificate)?;
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Python 3.13 refuses a certificate without it.
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate().map_err(no_certificate)?;
        let certificate = params.signed_by(&key, &self.0).map_err(no_certificate)?;

        let private_key = PrivatePkcs8KeyDer::from(key.serialize_der());
        let mut config = ServerConfig::builder_with_provider(tls::provider())
            .with_safe_default_protocol_versions()
            .map_err(no_certificate)?
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], private_key.into())
            .map_err(no_certificate)?;
        config.alpn_protocols = vec![HTTP_1.into()];
        Ok(Arc::new(config))
    }
}

/// The roots as PEM: those of `SSL_CERT_FILE` or else the system's, and those added for Node.
pub fn trusted_roots(environ: &Environ) -> Result<Vec<u8>, Problem> {
    let mut roots = Vec::new();
    if let Some(path) = environ.get("SSL_CERT_FILE") {
        let missing = || {
            Problem::of(
                Kind::NotFound,
                format!("SSL_CERT_FILE names {path}, which does not exist"),
            )
            .hint("correct it, or unset it to trust the system's roots")
        };
        roots = files::read(Path::new(path), BUNDLE_LIMIT)?.ok_or_else(missing)?;
    } else if let Some(path) = SYSTEM_BUNDLES
        .map(PathBuf::from)
        .iter()
        .find(|path| path.is_file())
    {
        roots = files::read(path, BUNDLE_LIMIT)?.unwrap_or_default();
    }
    if let Some(path) = environ.get("NODE_EXTRA_CA_CERTS") {
        roots.push(b'\n');
        roots.extend(files::read(Path::new(path), BUNDLE_LIMIT)?.unwrap_or_default());
    }
    Ok(only_certificates(&roots))
}

/// A user's file may have a private key beside its certificates.
fn only_certificates(pem: &[u8]) -> Vec<u8> {
    const BEGIN: &[u8] = b"-----BEGIN CERTIFICATE-----";
    const END: &[u8] = b"-----END CERTIFICATE-----";
    let mut kept = Vec::with_capacity(pem.len());
    for start in memchr::memmem::find_iter(pem, BEGIN) {
        if let Some(length) = memchr::memmem::find(&pem[start..], END) {
            kept.extend_from_slice(&pem[start..start + length + END.len()]);
            kept.push(b'\n');
        }
    }
    kept
}

pub fn client_config(roots: &[u8]) -> Result<Arc<ClientConfig>, rustls::Error> {
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(CertificateDer::pem_slice_iter(roots).flatten());
    let builder = ClientConfig::builder_with_provider(tls::provider())
        .with_safe_default_protocol_versions()?;
    let mut config = builder.with_root_certificates(store).with_no_client_auth();
    config.alpn_protocols = vec![HTTP_1.into()];
    Ok(Arc::new(config))
}

fn no_certificate(error: impl std::fmt::Display) -> Problem {
    Problem::of(
        Kind::Io,
        format!("cannot make the sandbox's certificate: {error}"),
    )
}
