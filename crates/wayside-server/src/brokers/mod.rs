//! The MQTT and Kafka brokers that the settings name.

use serde::Deserialize;

use crate::app::App;

#[derive(Deserialize)]
pub struct Broker {}

pub struct Message {
    /// Messages with one key stay in order.
    pub key: String,
    pub body: String,
}

/// Connects when it is first used, and again after any failure.
pub struct Publisher {}

impl Publisher {
    /// Fails if there is no such broker, or `user` may not publish to that topic. Connects nothing.
    pub fn new(_app: &App, _user: &str, _broker: &str, _topic: &str) -> Result<Publisher, String> {
        Err("there is no such broker".into())
    }

    /// Returns once the broker has acknowledged them all, or within a bounded time with why not.
    pub async fn publish(&mut self, _messages: &[Message]) -> Result<(), String> {
        Err("there is no such broker".into())
    }
}
