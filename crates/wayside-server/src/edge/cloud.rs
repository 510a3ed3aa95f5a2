//! The settings of an edge, and the server that they name.

use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{Client, Method, RequestBuilder};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::{Host, Url};
use wayside_model::suggest::printable;

use crate::accounts::ADMIN;
use crate::outbound::{self, Failure};
use crate::routes::check_name;
use crate::times::Period;

const TOKEN_VARIABLE: &str = "WAYSIDE_EDGE_TOKEN";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EdgeSettings {
    cloud: String,
    pub name: String,
    token: Option<String>,
    token_file: Option<PathBuf>,
    ca_file: Option<PathBuf>,
    user: Option<String>,
    /// The stream whose subscriptions are copied from the cloud.
    pub follow: Option<String>,
    /// The longest between two calls to the cloud.
    every: Option<Period>,
}

impl EdgeSettings {
    /// The local one, whose matches go.
    pub fn user(&self) -> &str {
        self.user.as_deref().unwrap_or(ADMIN)
    }

    pub fn every(&self) -> Duration {
        Duration::from_millis(self.every.map_or(30_000, |it| it.0.0.unsigned_abs()))
    }

    fn token(&self, folder: &Path) -> Result<String, String> {
        match (&self.token, &self.token_file) {
            (Some(_), Some(_)) => Err("give `token` or `token_file`, not both".into()),
            (Some(token), None) => Ok(token.clone()),
            (None, Some(file)) => std::fs::read_to_string(folder.join(file)).map_err(|why| {
                format!("cannot read {}: {why}", printable(&file.display().to_string()))
            }),
            (None, None) => std::env::var(TOKEN_VARIABLE)
                .map_err(|_| format!("give a `token` or a `token_file`, or set {TOKEN_VARIABLE}")),
        }
    }
}

#[derive(Clone)]
pub struct Cloud {
    client: Client,
    url: Url,
}

impl Cloud {
    /// Checks the settings, and connects nothing. The administrator chose it, so it may be private.
    pub fn new(settings: &EdgeSettings, folder: &Path) -> Result<Cloud, String> {
        let names = [&*settings.name, settings.user()].into_iter();
        names.chain(settings.follow.as_deref()).try_for_each(check_name).map_err(|it| it.error)?;
        if settings.every.is_some_and(|it| !(10..=86_400_000).contains(&it.0.0)) {
            return Err("`every` must be from 10 ms to 1 d".into());
        }
        let url = outbound::parse(&settings.cloud).map_err(|why| format!("`cloud`: {why}"))?;
        let token = settings.token(folder)?;
        let token = Some(token.trim()).filter(|it| !it.is_empty());
        let bearer = token.and_then(|it| HeaderValue::try_from(format!("Bearer {it}")).ok());
        let bearer = bearer.ok_or("the token must be one line, and not empty")?;
        let is_local = match url.host() {
            Some(Host::Ipv4(it)) => it.is_loopback(),
            Some(Host::Ipv6(it)) => it.is_loopback(),
            other => other == Some(Host::Domain("localhost")),
        };
        if url.scheme() == "http" && !is_local {
            tracing::warn!("the token and the matches go to the cloud unencrypted; use https");
        }
        let ca_file = settings.ca_file.as_ref().map(|it| folder.join(it));
        let builder = outbound::builder(ca_file.as_deref())?;
        let builder = builder.default_headers(HeaderMap::from_iter([(AUTHORIZATION, bearer)]));
        Ok(Cloud { client: builder.build().map_err(outbound::fault)?, url })
    }

    /// `path` is what follows `/v1`.
    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().push("v1").extend(path);
        }
        self.client.request(method, url)
    }
}

/// A portal that stands in the network's way answers 200 too.
pub fn understood<T: DeserializeOwned>(body: &[u8]) -> Result<T, Failure> {
    serde_json::from_slice(body)
        .map_err(|_| "the reply is not a Wayside server's".to_string().into())
}
