//! The MQTT and Kafka brokers that the settings name.
//!
//! Only the administrator's file holds their addresses and passwords. Requests and the database
//! know a broker by its name alone.

mod access;
#[cfg(feature = "kafka")]
pub mod kafka;
pub mod mqtt;
mod topics;

use std::sync::Arc;
use std::time::Duration;

use wayside_model::suggest::quote;
use wayside_runtime::RunError;

pub use self::access::{Access, Broker, Protocol};
pub use self::topics::check_topic;
use crate::app::App;
use crate::settings::Settings;

/// How long a broker may take to acknowledge what is published.
const PATIENCE: Duration = Duration::from_secs(30);

/// So that a mistake in the settings stops the start, and not a feed or an outlet later.
pub fn check_all(settings: &Settings) -> Result<(), RunError> {
    let mut names = settings.brokers.keys();
    names.try_for_each(|name| named(settings, name).map(drop)).map_err(RunError::NotUnderstood)
}

pub fn named(settings: &Settings, name: &str) -> Result<Arc<Access>, String> {
    let missing = || format!("the server's settings name no broker {}", quote(name));
    let broker = settings.brokers.get(name).ok_or_else(missing)?;
    let access = broker.access(&settings.folder);
    access.map_err(|why| format!("in the settings of the broker {}: {why}", quote(name)))
}

pub struct Message {
    /// Messages with one key stay in order.
    #[cfg_attr(not(feature = "kafka"), expect(dead_code))]
    pub key: String,
    pub body: String,
}

/// Connects when it is first used, and again after any failure.
pub struct Publisher {
    access: Arc<Access>,
    topic: String,
    /// Taken out while it is used, so that one whose work failed or was cut off is closed.
    connection: Option<Connection>,
}

enum Connection {
    Mqtt(mqtt::Link, mqtt::Inbox),
    #[cfg(feature = "kafka")]
    Kafka(kafka::Producer),
}

impl Publisher {
    /// Fails if there is no such broker, or `user` may not publish to that topic. Connects nothing.
    pub fn new(app: &App, user: &str, broker: &str, topic: &str) -> Result<Publisher, String> {
        let access = named(&app.settings, broker)?;
        let closed = || format!("the broker {} has no `outlet_topics` for users", quote(broker));
        access.outlet_topics.as_ref().ok_or_else(closed)?.allow(user, topic)?;
        check_topic(access.protocol, topic)?;
        Ok(Publisher { access, topic: topic.into(), connection: None })
    }

    /// Returns once the broker has acknowledged them all, or within a bounded time with why not.
    pub async fn publish(&mut self, messages: &[Message]) -> Result<(), String> {
        let sent = tokio::time::timeout(PATIENCE, self.send(messages)).await;
        sent.map_err(|_| "the broker did not acknowledge in time")?
    }

    async fn send(&mut self, messages: &[Message]) -> Result<(), String> {
        let mut connection = match self.connection.take() {
            Some(Connection::Mqtt(link, _)) if link.is_lost() => self.connect().await?,
            Some(connection) => connection,
            None => self.connect().await?,
        };
        match &mut connection {
            Connection::Mqtt(link, inbox) => tokio::select! {
                biased;
                published = link.publish(&self.topic, messages) => published?,
                fault = inbox.lost() => return Err(fault),
            },
            #[cfg(feature = "kafka")]
            Connection::Kafka(producer) => producer.publish(messages).await?,
        }
        self.connection = Some(connection);
        Ok(())
    }

    async fn connect(&self) -> Result<Connection, String> {
        #[cfg(feature = "kafka")]
        if self.access.protocol == Protocol::Kafka {
            return kafka::Producer::open(&self.access, &self.topic).await.map(Connection::Kafka);
        }
        let id = mqtt::new_client_id()?;
        let (link, inbox) = mqtt::connect(&self.access, &id, mqtt::Session::Fresh).await?;
        Ok(Connection::Mqtt(link, inbox))
    }
}
