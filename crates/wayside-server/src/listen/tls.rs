//! The server's certificate, which SIGHUP reads again.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rustls::ServerConfig;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde::Deserialize;
use tokio_rustls::TlsAcceptor;
use wayside_model::suggest::printable;
use wayside_runtime::RunError;

use crate::lock;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TlsSettings {
    /// The server's own first, and then its chain.
    certificate: PathBuf,
    key: PathBuf,
}

pub struct Tls(Mutex<TlsAcceptor>);

impl TlsSettings {
    fn load(&self) -> Result<TlsAcceptor, RunError> {
        let refuse = |what: &str, path: &Path, why: String| {
            let name = printable(&path.display().to_string());
            RunError::NotUnderstood(format!("cannot use the {what} {name}: {why}"))
        };
        // The parser's own errors may quote a line of the key.
        let unreadable = |what: &str, path: &Path, error: pem::Error| match error {
            pem::Error::Io(cause) => refuse(what, path, cause.to_string()),
            _ => refuse(what, path, format!("it holds no unencrypted {what} in PEM")),
        };
        let chain = CertificateDer::pem_file_iter(&self.certificate)
            .and_then(Iterator::collect::<Result<Vec<_>, _>>)
            .and_then(|it| if it.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(it) })
            .map_err(|error| unreadable("certificate", &self.certificate, error))?;
        let key = PrivateKeyDer::from_pem_file(&self.key);
        let key = key.map_err(|error| unreadable("key", &self.key, error))?;
        let config = ServerConfig::builder_with_provider(crate::cryptography().into())
            .with_safe_default_protocol_versions()
            .and_then(|it| it.with_no_client_auth().with_single_cert(chain, key));
        let mut config = config.map_err(|error| match error {
            rustls::Error::InconsistentKeys(_) => {
                refuse("key", &self.key, "it is not that of the certificate".into())
            }
            other => refuse("certificate and key of", &self.certificate, other.to_string()),
        })?;
        config.alpn_protocols = vec![b"http/1.1".into(), b"http/1.0".into()];
        Ok(Arc::new(config).into())
    }
}

impl Tls {
    /// Relative paths start from `folder`.
    pub fn start(settings: &TlsSettings, folder: &Path) -> Result<Arc<Tls>, RunError> {
        let (certificate, key) = (folder.join(&settings.certificate), folder.join(&settings.key));
        let files = TlsSettings { certificate, key };
        let tls = Arc::new(Tls(files.load()?.into()));
        #[cfg(unix)]
        tls.clone().renew_at_signals(files).map_err(RunError::io("listen for SIGHUP"))?;
        Ok(tls)
    }

    #[cfg(unix)]
    fn renew_at_signals(self: Arc<Tls>, files: TlsSettings) -> std::io::Result<()> {
        use tokio::signal::unix::{SignalKind, signal};
        let mut hangups = signal(SignalKind::hangup())?;
        tokio::spawn(async move {
            while hangups.recv().await.is_some() {
                match tokio::task::block_in_place(|| files.load()) {
                    Ok(renewed) => {
                        *lock(&self.0) = renewed;
                        tracing::info!("read the certificate again");
                    }
                    Err(error) => tracing::error!(%error, "the old certificate stays"),
                }
            }
        });
        Ok(())
    }

    pub fn acceptor(&self) -> TlsAcceptor {
        lock(&self.0).clone()
    }
}
