//! Where PostgreSQL is, and how far its certificate is checked. No message here quotes the URL.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;
use wayside_model::suggest::quote;

use crate::certificates::{in_file, system_authorities};
use crate::store::{StoreError, Stored};

pub struct Address {
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
}

impl Address {
    /// `sslmode` and `sslrootcert` mean what they do to libpq. A relative path starts from `folder`.
    pub fn parse(url: &str, folder: &Path) -> Stored<Address> {
        let (start, query) = url.split_once('?').unwrap_or((url, ""));
        let (mut mode, mut authority, mut others) = ("prefer".into(), None, Vec::new());
        for pair in query.split('&').filter(|it| !it.is_empty()) {
            match url::form_urlencoded::parse(pair.replace('+', "%2B").as_bytes()).next() {
                Some((key, value)) if key == "sslmode" => mode = value.into_owned(),
                Some((key, value)) if key == "sslrootcert" => authority = Some(value.into_owned()),
                _ => others.push(pair),
            }
        }
        let mut config: Config = format!("{start}?{}", others.join("&")).parse()?;
        config.ssl_mode(match mode.as_str() {
            "disable" => SslMode::Disable,
            "prefer" if authority.is_none() => SslMode::Prefer,
            "prefer" | "require" | "verify-ca" | "verify-full" => SslMode::Require,
            _ => {
                let why = "`sslmode` must be disable, prefer, require, verify-ca or verify-full";
                return Err(StoreError::of(why));
            }
        });
        config.keepalives_idle(Duration::from_secs(30));
        if config.get_application_name().is_none() {
            config.application_name("wayside");
        }

        let file = authority.as_deref().filter(|it| *it != "system");
        let is_checked = authority.is_some() || mode.starts_with("verify");
        let builder = ClientConfig::builder_with_provider(crate::cryptography().into());
        let builder = builder.with_safe_default_protocol_versions().map_err(StoreError::of)?;
        let check = Check {
            roots: is_checked.then(|| roots(file, folder)).transpose()?,
            // Anybody can get a certificate from the system's authorities.
            needs_name: mode == "verify-full" || (is_checked && file.is_none()),
            algorithms: builder.crypto_provider().signature_verification_algorithms,
        };
        let tls = builder.dangerous().with_custom_certificate_verifier(Arc::new(check));
        Ok(Address { config, tls: MakeRustlsConnect::new(tls.with_no_client_auth()) })
    }
}

fn roots(file: Option<&str>, folder: &Path) -> Stored<RootCertStore> {
    let mut roots = if file.is_some() { RootCertStore::empty() } else { system_authorities() };
    if let Some(file) = file {
        let unread = |why| StoreError(format!("cannot read `sslrootcert` {}: {why}", quote(file)));
        roots.add_parsable_certificates(in_file(&folder.join(file)).map_err(unread)?);
    }
    if roots.is_empty() {
        return Err(StoreError::of("there is no authority to trust; name one as `sslrootcert`"));
    }
    Ok(roots)
}

#[derive(Debug)]
struct Check {
    /// With none, the connection is encrypted, but to anybody.
    roots: Option<RootCertStore>,
    needs_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Check {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(roots) = &self.roots {
            let own = ParsedCertificate::try_from(own)?;
            verify_server_cert_signed_by_trust_anchor(
                &own,
                roots,
                chain,
                now,
                self.algorithms.all,
            )?;
            if self.needs_name {
                verify_server_name(&own, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, own, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, own, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
