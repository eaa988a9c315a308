//! TLS as kubectl has it. Go accepts certificates that rustls refuses by default.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{
    CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, InconsistentKeys};
use rustls::{RootCertStore, SignatureScheme};
use rustls_platform_verifier::BuilderVerifierExt;

/// Which servers are believed.
#[derive(Clone, Debug)]
pub(crate) enum Trust {
    /// Those that the machine's certificate authorities vouch for.
    System,
    /// Those that have one of these certificates, or one that they have signed.
    Only(Vec<CertificateDer<'static>>),
    Any,
}

/// The certificates in base64 of PEM, if there are any. Other blocks and broken ones are skipped.
pub(crate) fn certificates(base64: &str) -> Option<Vec<CertificateDer<'static>>> {
    let pem = BASE64_STANDARD.decode(base64).ok()?;
    Some(CertificateDer::pem_slice_iter(&pem).flatten().collect::<Vec<_>>())
        .filter(|all| !all.is_empty())
}

/// The settings for a client that presents a certificate and a key, each in base64 of PEM.
pub(crate) fn config(
    trust: &Trust,
    identity: Option<(&str, &str)>,
) -> Result<ClientConfig, String> {
    isoform_net::choose_tls();
    let provider = CryptoProvider::get_default().ok_or("there is no TLS back end")?;
    let builder = ClientConfig::builder_with_provider(provider.clone());
    let builder = builder.with_safe_default_protocol_versions().map_err(|e| e.to_string())?;
    let builder = match trust {
        Trust::System => builder.with_platform_verifier().map_err(|error| error.to_string())?,
        Trust::Only(_) | Trust::Any => {
            let verifier = Verifier::new(trust, provider.signature_verification_algorithms);
            builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier))
        }
    };
    let Some((chain, key)) = identity else { return Ok(builder.with_no_client_auth()) };
    let chain = certificates(chain).ok_or("the client certificate is not PEM")?;
    let key = BASE64_STANDARD.decode(key).ok();
    let key = key.and_then(|pem| PrivateKeyDer::from_pem_slice(&pem).ok());
    let key = provider.key_provider.load_private_key(key.ok_or("the client key is not PEM")?);
    let certified = CertifiedKey::new(chain, key.map_err(|error| error.to_string())?);
    // Judging the certificate is the server's affair: rustls cannot even parse one of version 1.
    if certified.keys_match() == Err(InconsistentKeys::KeyMismatch.into()) {
        return Err("the client key is not that of the client certificate".into());
    }
    Ok(builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(certified))))
}

#[derive(Debug)]
struct Verifier {
    /// None if any server is believed.
    trusted: Option<Vec<CertificateDer<'static>>>,
    roots: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    fn new(trust: &Trust, algorithms: WebPkiSupportedAlgorithms) -> Self {
        let trusted = match trust {
            Trust::Only(certificates) => Some(certificates.clone()),
            _ => None,
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().flatten().cloned());
        Self { trusted, roots, algorithms }
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(trusted) = &self.trusted else { return Ok(ServerCertVerified::assertion()) };
        let parsed = ParsedCertificate::try_from(certificate)?;
        let (roots, algorithms) = (&self.roots, self.algorithms.all);
        let verdict = verify_server_cert_signed_by_trust_anchor(
            &parsed,
            roots,
            intermediates,
            now,
            algorithms,
        );
        match verdict {
            // A certificate that is trusted itself needs no issuer, and may be an authority's, which
            // is an `Other` error. Its dates are checked first, so these errors say that they hold.
            Err(Error::InvalidCertificate(
                CertificateError::UnknownIssuer
                | CertificateError::BadSignature
                | CertificateError::Other(_),
            )) if trusted.contains(certificate) => {}
            verdict => verdict?,
        }
        verify_server_name(&parsed, name).map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match self.trusted {
            Some(_) => verify_tls12_signature(message, certificate, signature, &self.algorithms),
            None => Ok(HandshakeSignatureValid::assertion()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match self.trusted {
            Some(_) => verify_tls13_signature(message, certificate, signature, &self.algorithms),
            None => Ok(HandshakeSignatureValid::assertion()),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use rcgen::{BasicConstraints, CertificateParams, IsCa, Issuer, KeyPair, date_time_ymd};

    use super::*;

    const AUTHORITY: IsCa = IsCa::Ca(BasicConstraints::Unconstrained);

    fn params(is_ca: IsCa, last_year: i32) -> CertificateParams {
        let mut params = CertificateParams::new(["api.test".to_owned()]).unwrap();
        (params.is_ca, params.not_after) = (is_ca, date_time_ymd(last_year, 1, 1));
        params
    }

    fn self_signed(params: &CertificateParams) -> CertificateDer<'static> {
        params.self_signed(&KeyPair::generate().unwrap()).unwrap().into()
    }

    fn issued(own: &CertificateParams) -> CertificateDer<'static> {
        let mut authority = params(AUTHORITY, 4000);
        authority.distinguished_name.push(rcgen::DnType::CommonName, "authority");
        let issuer = Issuer::new(authority, KeyPair::generate().unwrap());
        own.signed_by(&KeyPair::generate().unwrap(), &issuer).unwrap().into()
    }

    fn accepts(trusted: &CertificateDer<'static>, shown: &CertificateDer<'_>, name: &str) -> bool {
        isoform_net::choose_tls();
        let algorithms = CryptoProvider::get_default().unwrap().signature_verification_algorithms;
        let verifier = Verifier::new(&Trust::Only(vec![trusted.clone()]), algorithms);
        let name = ServerName::try_from(name).unwrap();
        verifier.verify_server_cert(shown, &[], &name, &[], UnixTime::now()).is_ok()
    }

    #[test]
    fn a_servers_own_certificate_is_trusted_for_its_name_and_its_time() {
        for is_ca in [IsCa::NoCa, AUTHORITY] {
            for make in [self_signed, issued] {
                let (valid, expired) = (params(is_ca, 4000), params(is_ca, 2000));
                let (own, twin, expired) = (make(&valid), make(&valid), make(&expired));
                assert!(accepts(&own, &own, "api.test"));
                assert!(!accepts(&own, &own, "other.test"));
                assert!(!accepts(&own, &twin, "api.test"));
                assert!(!accepts(&expired, &expired, "api.test"));
            }
        }
    }

    #[test]
    fn a_client_certificate_need_not_be_parsable_but_must_fit_its_key() {
        let key = KeyPair::generate().unwrap();
        let presents = |certificate: String| {
            let [certificate, key] =
                [certificate, key.serialize_pem()].map(|pem| BASE64_STANDARD.encode(pem));
            let config = config(&Trust::Any, Some((&certificate, &key)));
            config.is_ok_and(|config| config.client_auth_cert_resolver.has_certs())
        };
        let pem = |der: &[u8]| {
            let body = BASE64_STANDARD.encode(der);
            format!("-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----\n")
        };
        let params = params(IsCa::NoCa, 4000);
        let mut version_1 = params.self_signed(&key).unwrap().der().to_vec();
        let version = version_1.windows(5).position(|bytes| bytes == [0xA0, 3, 2, 1, 2]).unwrap();
        version_1[version + 4] = 0;
        assert!(presents(pem(&version_1)));
        assert!(!presents(pem(&self_signed(&params))));
    }
}
