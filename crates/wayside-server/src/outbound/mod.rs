//! Requests to addresses that users choose.
//!
//! Invariant: such a request goes through [`client`], to a URL that [`check`] gave since the server
//! started. It takes both: the one judges addresses that are written out, the other those of names.

mod attempt;
mod guard;
mod resolver;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::{Client, ClientBuilder, redirect};
use rustls::{ClientConfig, RootCertStore};
use serde::Deserialize;
use url::Url;
use wayside_model::suggest::printable;

pub use self::attempt::{Failure, attempt, date_in, glance, pause_after, whole_body};
use self::guard::Guard;
pub use self::guard::parse;
use self::resolver::Resolver;
use crate::app::App;
use crate::certificates::{authorities_in, reworded, system_authorities};

const CONNECTING: Duration = Duration::from_secs(10);
/// For a request that sets no time-out of its own.
const WHOLE_REQUEST: Duration = Duration::from_secs(30);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OutboundSettings {
    allow: Guard,
    /// Authorities to trust beside the system's.
    pub ca_file: Option<PathBuf>,
    #[serde(skip)]
    client: OnceLock<Result<Client, String>>,
}

/// Call it again for a URL that was stored, since the settings may have changed.
pub fn check(app: &App, url: &str) -> Result<Url, String> {
    app.settings.outbound.allow.check(url)
}

/// All share one, which is made at the first call.
pub fn client(app: &App) -> Result<Client, String> {
    let OutboundSettings { allow, ca_file, client } = &app.settings.outbound;
    let make = || {
        let ca_file = ca_file.as_ref().map(|it| app.settings.folder.join(it));
        let builder = builder(ca_file.as_deref())?;
        builder.dns_resolver(Resolver::new(allow.clone())).build().map_err(fault)
    };
    client.get_or_init(make).clone()
}

/// With no guard, so only for an address that the administrator chose.
pub fn builder(ca_file: Option<&Path>) -> Result<ClientBuilder, String> {
    let provider = crate::cryptography().into();
    let tls = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let tls = tls.map_err(|why| why.to_string())?.with_root_certificates(authorities(ca_file)?);
    Ok(Client::builder()
        .tls_backend_preconfigured(tls.with_no_client_auth())
        .redirect(redirect::Policy::none())
        .no_proxy()
        .user_agent(concat!("wayside/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECTING)
        .timeout(WHOLE_REQUEST))
}

fn authorities(ca_file: Option<&Path>) -> Result<RootCertStore, String> {
    let mut roots = system_authorities();
    if let Some(path) = ca_file {
        let name = printable(&path.display().to_string());
        let own = authorities_in(path);
        roots.extend(own.map_err(|why| format!("cannot use the `ca_file` {name}: {why}"))?.roots);
    }
    Ok(roots)
}

/// The cause of a failure, without the URL, which may hold a secret.
pub fn fault(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |&it| it.source());
    let cause = printable(&causes.last().map(ToString::to_string).unwrap_or_default());
    match (error.is_connect(), error.is_timeout()) {
        (true, _) => format!("cannot connect: {}", reworded(&cause)),
        (false, true) => "no reply came in time".into(),
        (false, false) => format!("the request failed: {cause}"),
    }
}
