//! A cluster's certificate authority, and TLS settings that use ring.

use std::sync::Arc;

use anyhow::Result;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use ureq::tls::{Certificate, RootCerts, TlsConfig};

/// A certificate and its private key, as PEM.
#[derive(Clone)]
pub struct KeyedCertificate {
    /// The certificate.
    pub certificate: String,
    /// The private key.
    pub key: String,
}

pub(crate) fn new_authority() -> Result<KeyedCertificate> {
    let key = KeyPair::generate()?;
    let certificate = authority_params().self_signed(&key)?.pem();
    Ok(KeyedCertificate { certificate, key: key.serialize_pem() })
}

/// A certificate for a server on loopback.
pub(crate) fn server(authority: &KeyedCertificate) -> Result<KeyedCertificate> {
    let mut params = CertificateParams::new(["127.0.0.1".to_owned(), "localhost".to_owned()])?;
    params.distinguished_name = name("loopback");
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    issue(authority, params)
}

/// A certificate that the API server takes as `user`, who may do anything.
pub(crate) fn client(authority: &KeyedCertificate, user: &str) -> Result<KeyedCertificate> {
    let mut params = CertificateParams::default();
    params.distinguished_name = name(user);
    params.distinguished_name.push(DnType::OrganizationName, "system:masters");
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
    issue(authority, params)
}

fn issue(authority: &KeyedCertificate, mut params: CertificateParams) -> Result<KeyedCertificate> {
    let issuer = Issuer::new(authority_params(), KeyPair::from_pem(&authority.key)?);
    let key = KeyPair::generate()?;
    params.use_authority_key_identifier_extension = true;
    let certificate = params.signed_by(&key, &issuer)?.pem();
    Ok(KeyedCertificate { certificate, key: key.serialize_pem() })
}

fn authority_params() -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name = name("Isoform test cluster");
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
    params
}

fn name(common_name: &str) -> DistinguishedName {
    let mut name = DistinguishedName::new();
    name.push(DnType::CommonName, common_name);
    name
}

/// Client settings that trust `roots` only.
pub(crate) fn trusting(roots: &[Certificate<'static>]) -> TlsConfig {
    TlsConfig::builder()
        .unversioned_rustls_crypto_provider(ring())
        .root_certs(RootCerts::new_with_certs(roots))
        .build()
}

pub(crate) fn serving(identity: &KeyedCertificate) -> Result<ServerConfig> {
    let certificate = CertificateDer::from_pem_slice(identity.certificate.as_bytes())?;
    let key = PrivateKeyDer::from_pem_slice(identity.key.as_bytes())?;
    Ok(ServerConfig::builder_with_provider(ring())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(vec![certificate], key)?)
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds quickly anywhere")]
fn ring() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}
