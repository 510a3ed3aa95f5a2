//! Events that the server fetches or listens for.
//!
//! Each feed has a task, in which its source (`mqtt`, `kafka`, `udp` or `poll`) hands messages to
//! an `intake`. There the `reader` makes events of many at once, and they go to the stream as one
//! `parcel`.
//!
//! Invariant: a source is told that a message is taken only once its events are in the stream's
//! log, or it is among the stream's rejects.

mod intake;
#[cfg(feature = "kafka")]
mod kafka;
mod memory;
mod mqtt;
mod parcel;
#[cfg(feature = "kafka")]
mod partition;
mod pieces;
mod poll;
mod reader;
#[cfg(feature = "kafka")]
mod readers;
mod settings;
#[cfg(feature = "kafka")]
mod share;
mod status;
mod task;
mod udp;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use tokio::runtime::Handle;
use tokio::task::JoinHandle;
use wayside_runtime::RunError;

#[cfg(feature = "kafka")]
pub use self::readers::Shares;
pub use self::settings::{FeedSettings, Position};
pub use self::status::FeedView;
use self::status::Status;
use crate::app::App;
use crate::refusal::{Answer, Refusal};
use crate::store::feeds::StoredFeed;
use crate::stream::Stream;
use crate::{brokers, lock};

/// By the stream's number and the feed's name.
#[derive(Default)]
pub struct Feeds(Mutex<BTreeMap<(u64, String), Running>>);

struct Running {
    feed: Arc<Feed>,
    task: JoinHandle<()>,
}

pub struct Feed {
    /// A change of settings gives a new one, so that the old task can no longer store a position.
    number: u64,
    name: String,
    stream: Arc<Stream>,
    settings: FeedSettings,
    /// As it is stored.
    position: Mutex<Option<Position>>,
    status: Mutex<Status>,
}

/// Called once, within the runtime, where it may block.
pub fn start(app: &Arc<App>) -> Result<(), RunError> {
    brokers::check_all(&app.settings)?;
    for stream in app.streams() {
        for stored in app.store.feeds(stream.number)? {
            launch(app, &stream, stored);
        }
    }
    Ok(())
}

fn launch(app: &Arc<App>, stream: &Arc<Stream>, stored: StoredFeed) -> Arc<Feed> {
    let StoredFeed { number, name, settings, position } = stored;
    let key = (stream.number, name.clone());
    let (stream, position, status) = (stream.clone(), position.into(), Status::new().into());
    let feed = Arc::new(Feed { number, name, stream, settings, position, status });
    app.metrics.feed_up.get_or_create(&feed.labels()).set(0);
    let task = tokio::spawn(task::run(app.clone(), feed.clone()));
    lock(&app.feeds.0).insert(key, Running { feed: feed.clone(), task });
    feed
}

/// Waits until its task has ended, and so its port or its client id is free.
fn halt(app: &App, old: &Feed, keeps_position: bool) {
    let running = lock(&app.feeds.0).remove(&(old.stream.number, old.name.clone()));
    let Some(Running { task, .. }) = running else { return };
    task.abort();
    Handle::current().block_on(async {
        let _ = task.await;
        if !keeps_position {
            mqtt::end_session(app, old).await;
        }
    });
    old.stream.vouch(old.number, None);
    app.metrics.feed_up.remove(&old.labels());
}

/// Makes a feed or changes it, and tells whether it is new. It blocks, and needs the lock on
/// administration.
pub fn put(
    app: &Arc<App>,
    stream: &Arc<Stream>,
    name: &str,
    settings: &FeedSettings,
) -> Answer<(Arc<Feed>, bool)> {
    settings.check(app).map_err(Refusal::not_understood)?;
    let old = app.feeds.named(stream, name);
    if let Some(same) = old.clone().filter(|it| it.settings == *settings) {
        return Ok((same, false));
    }
    let keeps_position = old.as_ref().is_some_and(|it| it.settings.has_source_of(settings));
    // Two connections with one id would throw each other out, and take each other's messages.
    let has_own_id = matches!(settings, FeedSettings::Mqtt(it) if it.client_id.is_some());
    let is_shared =
        || lock(&app.feeds.0).values().any(|it| it.feed.settings.has_source_of(settings));
    if has_own_id && !keeps_position && is_shared() {
        return Err(Refusal::conflict("another feed has this `client_id` on this broker"));
    }
    let stored = app.store.put_feed(stream.number, name, settings, keeps_position)?;
    old.iter().for_each(|old| halt(app, old, keeps_position));
    Ok((launch(app, stream, stored), old.is_none()))
}

/// It blocks, and needs the lock on administration.
pub fn remove(app: &App, stream: &Stream, name: &str) -> Answer<()> {
    let feed = app.feeds.named(stream, name).ok_or_else(|| Refusal::missing("feed", name))?;
    app.store.remove_feed(stream.number, name)?;
    halt(app, &feed, false);
    Ok(())
}

impl Feeds {
    /// By name.
    pub fn of(&self, stream: &Stream) -> Vec<Arc<Feed>> {
        let all = lock(&self.0);
        all.iter().filter(|it| it.0.0 == stream.number).map(|it| it.1.feed.clone()).collect()
    }

    pub fn named(&self, stream: &Stream, name: &str) -> Option<Arc<Feed>> {
        lock(&self.0).get(&(stream.number, name.into())).map(|it| it.feed.clone())
    }
}
