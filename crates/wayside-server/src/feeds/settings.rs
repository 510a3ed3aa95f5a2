//! What a feed reads, and how far it has got. Requests and the store spell these alike.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wayside_model::suggest::quote;
use wayside_model::time::Duration;

use crate::app::App;
use crate::brokers::{self, Access, Protocol};
use crate::outbound;
use crate::settings::Settings;
use crate::times::Period;

const MOST_FILTERS: usize = 100;
const LONGEST_NAME: usize = 1024;
const SHORTEST_INTERVAL: Duration = Duration(100);

#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum FeedSettings {
    Mqtt(MqttFeed),
    Kafka(KafkaFeed),
    Udp(UdpFeed),
    Poll(PollFeed),
}

#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MqttFeed {
    /// Its name in the server's settings.
    pub broker: String,
    /// Filters, which may have `+` and `#`.
    pub topics: Vec<String>,
    /// By default one is made, and kept.
    pub client_id: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct KafkaFeed {
    /// Its name in the server's settings.
    pub broker: String,
    pub topic: String,
    /// Where to begin the first time.
    #[serde(default)]
    pub from: Beginning,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Beginning {
    Earliest,
    #[default]
    Latest,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UdpFeed {
    /// 0 takes any that is free.
    pub port: u16,
    /// To listen on. Loopback by default.
    #[serde(default = "loopback")]
    #[schema(value_type = String)]
    pub address: IpAddr,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PollFeed {
    /// Only its scheme, host and port are shown again.
    pub url: String,
    #[serde(default = "usual_interval")]
    #[schema(value_type = String)]
    pub interval: Period,
    /// Their values are not shown again.
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
}

fn loopback() -> IpAddr {
    Ipv4Addr::LOCALHOST.into()
}

fn usual_interval() -> Period {
    Period(Duration(15_000))
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Position {
    /// The broker's session, with every filter that it may have.
    Session { client_id: String, topics: Vec<String> },
    /// By partition, the first offset that may not be in the log.
    Offsets(BTreeMap<i32, i64>),
}

impl FeedSettings {
    pub fn kind(&self) -> &'static str {
        match self {
            FeedSettings::Mqtt(_) => "mqtt",
            FeedSettings::Kafka(_) => "kafka",
            FeedSettings::Udp(_) => "udp",
            FeedSettings::Poll(_) => "poll",
        }
    }

    /// Whether its source keeps what comes while it is not reached.
    pub fn has_backlog(&self) -> bool {
        matches!(self, FeedSettings::Mqtt(_) | FeedSettings::Kafka(_))
    }

    /// Whether the position of the one holds for the other.
    pub fn has_source_of(&self, other: &FeedSettings) -> bool {
        use FeedSettings::{Kafka, Mqtt};
        match (self, other) {
            (Mqtt(a), Mqtt(b)) => a.broker == b.broker && a.client_id == b.client_id,
            (Kafka(a), Kafka(b)) => a.broker == b.broker && a.topic == b.topic,
            _ => false,
        }
    }

    pub fn check(&self, app: &App) -> Result<(), String> {
        match self {
            FeedSettings::Mqtt(it) => it.access(&app.settings).and_then(|_| it.check_names()),
            FeedSettings::Kafka(it) => it
                .access(&app.settings)
                .and_then(|_| brokers::check_topic(Protocol::Kafka, &it.topic)),
            FeedSettings::Udp(_) => Ok(()),
            FeedSettings::Poll(it)
                if !(SHORTEST_INTERVAL..=Duration::DAY).contains(&it.interval.0) =>
            {
                Err(format!("`interval` must be from {SHORTEST_INTERVAL} to a day"))
            }
            FeedSettings::Poll(it) => {
                outbound::check(app, &it.url).and_then(|_| super::poll::headers(it).map(drop))
            }
        }
    }

    /// An API key may be in a header, or in a URL's path or query.
    pub fn without_secrets(&self) -> FeedSettings {
        let mut shown = self.clone();
        if let FeedSettings::Poll(PollFeed { url, headers, .. }) = &mut shown {
            let origin = url::Url::parse(url).map(|it| it.origin().ascii_serialization());
            *url = origin.unwrap_or_default() + "/...";
            headers.values_mut().for_each(|value| *value = "...".into());
        }
        shown
    }
}

impl MqttFeed {
    pub fn access(&self, settings: &Settings) -> Result<Arc<Access>, String> {
        broker(settings, &self.broker, false)
    }

    fn check_names(&self) -> Result<(), String> {
        let is_plain =
            |it: &str| (1..=LONGEST_NAME).contains(&it.len()) && !it.contains(char::is_control);
        if !(1..=MOST_FILTERS).contains(&self.topics.len()) {
            return Err(format!("`topics` must list from 1 to {MOST_FILTERS} filters"));
        }
        let is_filter = |it: &str| is_plain(it) && rumqttc_v4_next::valid_filter(it);
        if let Some(filter) = self.topics.iter().find(|it| !is_filter(it)) {
            return Err(format!("{} is not a topic filter, such as `fleet/+/gps`", quote(filter)));
        }
        match self.client_id.as_deref().is_none_or(is_plain) {
            true => Ok(()),
            false => Err(format!("`client_id` must have from 1 to {LONGEST_NAME} bytes of text")),
        }
    }
}

impl KafkaFeed {
    pub fn access(&self, settings: &Settings) -> Result<Arc<Access>, String> {
        broker(settings, &self.broker, true)
    }
}

fn broker(settings: &Settings, name: &str, is_kafka: bool) -> Result<Arc<Access>, String> {
    let access = brokers::named(settings, name)?;
    let wanted = if is_kafka { "Kafka" } else { "MQTT" };
    let other = || format!("the broker {} does not speak {wanted}", quote(name));
    Some(access).filter(|it| (it.protocol == Protocol::Kafka) == is_kafka).ok_or_else(other)
}
