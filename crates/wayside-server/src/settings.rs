//! The file of settings. `docs/operating.md` states them for users.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::{NonZeroU16, NonZeroU32};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wayside_model::suggest::{printable, quote};
use wayside_model::time::Duration;
use wayside_runtime::RunError;

use crate::brokers::Broker;
use crate::console::ConsoleSettings;
use crate::edge::EdgeSettings;
use crate::listen::{ConnectionSettings, TlsSettings};
use crate::outbound::OutboundSettings;
use crate::store::Place;
use crate::times::Period;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub data: Option<PathBuf>,
    pub listen: Option<SocketAddr>,
    /// The URL of PostgreSQL. With none, the database is SQLite in the data folder.
    pub database: Option<String>,
    pub(crate) tls: Option<TlsSettings>,
    pub(crate) connections: ConnectionSettings,
    pub(crate) log: Log,
    pub(crate) keep: Keep,
    pub(crate) streams: Streams,
    pub(crate) brokers: BTreeMap<String, Broker>,
    pub(crate) outbound: OutboundSettings,
    pub(crate) edge: Option<EdgeSettings>,
    pub(crate) console: ConsoleSettings,
    /// That of the file, which relative paths in it start from.
    #[serde(skip)]
    pub(crate) folder: PathBuf,
    limits: Limits,
    /// By user, the limits that differ.
    limits_of: BTreeMap<String, toml::Table>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Log {
    pub format: LogFormat,
    /// Whether every request gets a line.
    pub requests: bool,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Keep {
    pub matches: Period,
    pub events: Period,
    /// Records for each stream.
    pub set_aside: u32,
}

impl Default for Keep {
    fn default() -> Keep {
        let days = |days: i64| Period(Duration(days * Duration::DAY.0));
        Keep { matches: days(30), events: days(7), set_aside: 1000 }
    }
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Streams {
    /// How many requests with events may be under way for one stream.
    pub queue: NonZeroU16,
    pub checkpoint_every: Period,
    pub checkpoint_bytes: u64,
}

impl Default for Streams {
    fn default() -> Streams {
        Streams {
            queue: const { NonZeroU16::new(32).unwrap() },
            checkpoint_every: Period(Duration::MINUTE),
            checkpoint_bytes: 256 << 20,
        }
    }
}

/// What one user may have and do.
#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub subscriptions: u64,
    pub rules: u64,
    pub uploads: u64,
    pub upload_bytes: u64,
    pub body_bytes: u64,
    #[schema(value_type = u32)]
    pub requests_per_second: NonZeroU32,
    /// Open responses of server-sent events.
    pub followers: u16,
    pub outlets: u64,
    /// Roughly what rules may hold on one stream: what they follow of agents, and partial matches.
    pub state_bytes: u64,
    /// Steps of the engine on one stream, for each second of its time.
    pub work_per_second: u64,
    /// On one stream, for each second of its time.
    pub matches_per_second: u64,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            subscriptions: 10_000,
            rules: 100_000,
            uploads: 1000,
            upload_bytes: 1 << 30,
            body_bytes: 64 << 20,
            requests_per_second: const { NonZeroU32::new(10_000).unwrap() },
            followers: 100,
            outlets: 100,
            state_bytes: 1 << 30,
            work_per_second: 20_000_000,
            matches_per_second: 20_000,
        }
    }
}

impl Settings {
    /// A relative `data` is taken from the file's own folder.
    pub fn read(path: &Path) -> Result<Settings, RunError> {
        let name = printable(&path.display().to_string());
        let text = std::fs::read_to_string(path).map_err(RunError::io(format!("read {name}")))?;
        let refuse = |why: String| RunError::NotUnderstood(format!("{name}: {}", why.trim_end()));
        let mut settings: Settings =
            toml::from_str(&text).map_err(|it| refuse(explain(&it, &text)))?;
        for (user, own) in &settings.limits_of {
            let overlaid = settings.overlaid(own);
            overlaid.map_err(|why| refuse(format!("in the limits of {}: {why}", quote(user))))?;
        }
        settings.folder = path.parent().unwrap_or(path).into();
        settings.data = settings.data.map(|data| settings.folder.join(data));
        Ok(settings)
    }

    /// `http` or `https`.
    pub fn scheme(&self) -> &'static str {
        if self.tls.is_some() { "https" } else { "http" }
    }

    pub(crate) fn data(&self) -> Result<&Path, RunError> {
        let missing = || RunError::NotUnderstood("name a data folder with `--data DIR`".into());
        self.data.as_deref().ok_or_else(missing)
    }

    pub(crate) fn remote(&self) -> Result<Option<Place>, RunError> {
        self.database.as_ref().map(|url| Place::of_url(url, &self.folder)).transpose()
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.listen.unwrap_or((Ipv4Addr::LOCALHOST, 7878).into())
    }

    pub(crate) fn limits(&self, user: &str) -> Limits {
        self.limits_of.get(user).and_then(|own| self.overlaid(own).ok()).unwrap_or(self.limits)
    }

    fn overlaid(&self, own: &toml::Table) -> Result<Limits, String> {
        let mut table = toml::Table::try_from(self.limits).map_err(|it| it.to_string())?;
        table.extend(own.clone());
        table.try_into().map_err(|it: toml::de::Error| it.to_string())
    }
}

/// It shows the line at fault, unless that may hold a secret.
fn explain(error: &toml::de::Error, text: &str) -> String {
    let before = error.span().and_then(|it| text.get(..it.start)).unwrap_or_default();
    let index = before.matches('\n').count();
    let line = text.lines().nth(index).unwrap_or_default();
    match ["://", "password", "token"].iter().any(|it| line.contains(it)) {
        true => format!("line {}: {}", index + 1, error.message()),
        false => error.to_string(),
    }
}
