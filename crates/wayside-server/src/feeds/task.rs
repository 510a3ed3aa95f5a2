//! Keeps a feed connected, and a live clock from running away while its broker is lost.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Notify;
use tokio::time::sleep;

use super::intake::{Intake, catch_up};
use super::status::State;
use super::{Feed, FeedSettings, mqtt, poll, udp};
use crate::app::App;
use crate::lock;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// Well within a stream's usual `catch_up`.
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// Shorter than the round after which other senders that are up to date would end a catch-up.
const RENEWAL: Duration = Duration::from_millis(400);

pub async fn run(app: Arc<App>, feed: Arc<Feed>) {
    let lost = Notify::new();
    tokio::select! {
        () = app.stopping() => {}
        () = keep_connected(&app, &feed, &lost) => {}
        () = hold_time(&feed, &lost) => {}
    }
}

async fn keep_connected(app: &Arc<App>, feed: &Arc<Feed>, lost: &Notify) {
    let (mut pause, mut has_backlog) = (FIRST_PAUSE, lock(&feed.position).is_some());
    if has_backlog {
        lost.notify_one();
    }
    loop {
        let began = Instant::now();
        let Err(fault) = attend(&Intake::new(app, feed, has_backlog)).await;
        if feed.report(app, Some(fault)) == State::Up {
            has_backlog = feed.settings.has_backlog();
            if has_backlog {
                lost.notify_one();
            }
            if began.elapsed() > LONGEST_PAUSE {
                pause = FIRST_PAUSE;
            }
        }
        sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

/// Goes on until the source fails.
async fn attend(intake: &Intake) -> Result<Infallible, String> {
    match &intake.feed.settings {
        FeedSettings::Mqtt(settings) => mqtt::attend(intake, settings).await,
        #[cfg(feature = "kafka")]
        FeedSettings::Kafka(settings) => super::kafka::attend(intake, settings).await,
        #[cfg(not(feature = "kafka"))]
        FeedSettings::Kafka(_) => Err("this build lacks the feature `kafka`".into()),
        FeedSettings::Udp(settings) => udp::attend(intake, settings).await,
        FeedSettings::Poll(settings) => poll::attend(intake, settings).await,
    }
}

/// Once for each outage, so that a broker that stays away does not slow the stream for good.
async fn hold_time(feed: &Feed, lost: &Notify) {
    let stream = &feed.stream;
    loop {
        lost.notified().await;
        let longest = Duration::from_millis(stream.settings().timing().catch_up.0 as u64);
        let began = Instant::now();
        loop {
            catch_up(stream).await;
            sleep(RENEWAL).await;
            let is_back = lock(&feed.status).state == State::Up;
            if is_back || began.elapsed() >= longest || !stream.status().is_catching_up {
                break;
            }
        }
    }
}
