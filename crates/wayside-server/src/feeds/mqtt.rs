//! MQTT topics. The broker keeps, in a session, each message that is not yet acknowledged.

use std::convert::Infallible;
use std::time::Duration;

use tracing::warn;

use super::intake::Intake;
use super::pieces::Message;
use super::settings::MqttFeed;
use super::{Feed, FeedSettings, Position};
use crate::app::App;
use crate::brokers::mqtt::{self, Inbox, Link, Session};
use crate::lock;
use crate::times::now;

/// A request waits for it.
const ENDING: Duration = Duration::from_secs(3);

pub async fn attend(intake: &Intake, settings: &MqttFeed) -> Result<Infallible, String> {
    let (access, wanted) = (settings.access(&intake.app.settings)?, &settings.topics);
    let (client_id, mut unwanted) = match intake.position() {
        Some(Position::Session { client_id, topics }) => (client_id, topics),
        _ => (settings.client_id.clone().map_or_else(mqtt::new_client_id, Ok)?, Vec::new()),
    };
    unwanted.retain(|it| !wanted.contains(it));
    let session = |topics| Position::Session { client_id: client_id.clone(), topics };
    intake.store_position(session([&wanted[..], &unwanted].concat())).await?;

    let (link, inbox) = mqtt::connect(&access, &client_id, Session::Kept).await?;
    // Even in a session that the broker kept, which may have been cut off before it had them.
    let subscribe = async {
        for filter in wanted {
            link.subscribe(filter).await?;
        }
        for filter in &unwanted {
            link.unsubscribe(filter).await?;
        }
        intake.store_position(session(wanted.clone())).await?;
        intake.up().await;
        Ok(())
    };
    // The backlog comes before the answers to those.
    tokio::try_join!(receive(intake, &link, inbox), subscribe).map(|it| it.0)
}

async fn receive(intake: &Intake, link: &Link, mut inbox: Inbox) -> Result<Infallible, String> {
    loop {
        let (mut incoming, received) = (inbox.take().await?, now());
        let messages = incoming.iter_mut().map(|it| {
            let (topic, payload) = (std::mem::take(&mut it.topic), std::mem::take(&mut it.payload));
            Message { topic, payload, received }
        });
        intake.take(messages.collect()).await?;
        for packet in incoming.iter().filter_map(|it| it.packet) {
            link.acknowledge(packet).await?;
        }
    }
}

/// So that the broker does not go on keeping messages for a feed that has gone.
pub async fn end_session(app: &App, feed: &Feed) {
    let position = lock(&feed.position).clone();
    let (FeedSettings::Mqtt(settings), Some(Position::Session { client_id, .. })) =
        (&feed.settings, position)
    else {
        return;
    };
    let end = async {
        mqtt::connect(&*settings.access(&app.settings)?, &client_id, Session::Fresh).await
    };
    if !matches!(tokio::time::timeout(ENDING, end).await, Ok(Ok(_))) {
        warn!(broker = settings.broker, client_id, "cannot end a feed's session at its broker");
    }
}
