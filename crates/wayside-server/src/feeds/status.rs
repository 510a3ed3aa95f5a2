//! How a feed is doing.

use std::net::SocketAddr;

use serde::Serialize;
use tracing::{info, warn};
use utoipa::ToSchema;
use wayside_model::time::Time;

use super::{Feed, FeedSettings};
use crate::app::App;
use crate::lock;
use crate::times::{date_text, now};

#[derive(Clone, Copy, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = FeedState)]
pub enum State {
    /// Its first try is under way.
    Connecting,
    Up,
    Down,
}

/// Since the server started, or the feed was changed.
#[derive(Clone, Copy, Default, Serialize, ToSchema)]
#[schema(as = FeedCounts)]
pub struct Counts {
    /// Messages, datagrams or fetched bodies.
    pub messages: u64,
    /// The events that the stream has judged, late ones included.
    pub events: u64,
    /// Sound messages that gave no new event.
    pub without_events: u64,
    /// Records that could not be read, or did not suit the stream.
    pub rejected: u64,
    /// Datagrams that found the queue full, and offsets that Kafka deleted before they were read.
    pub dropped: u64,
}

#[derive(Clone)]
pub struct Status {
    pub state: State,
    /// What went wrong, and after `: ` the details, which may name hosts and topics.
    pub fault: Option<String>,
    since: Time,
    pub last_message: Option<Time>,
    pub listening: Option<SocketAddr>,
    pub counts: Counts,
}

impl Status {
    pub fn new() -> Status {
        let (fault, last_message, listening, counts) = Default::default();
        Status { state: State::Connecting, fault, since: now(), last_message, listening, counts }
    }
}

#[derive(Serialize, ToSchema)]
pub struct FeedView {
    name: String,
    kind: &'static str,
    state: State,
    /// Why it is down, or waits for its stream. Only administrators get the details.
    fault: Option<String>,
    /// When the state began.
    since: String,
    last_message: Option<String>,
    #[serde(flatten)]
    counts: Counts,
    /// For administrators, and without secrets.
    #[serde(skip_serializing_if = "Option::is_none")]
    settings: Option<FeedSettings>,
    /// For administrators, where a UDP feed listens.
    #[serde(skip_serializing_if = "Option::is_none")]
    listening: Option<String>,
}

impl Feed {
    pub fn view(&self, is_admin: bool) -> FeedView {
        let Status { state, fault, since, last_message, listening, counts } =
            lock(&self.status).clone();
        let told = |fault: String| match fault.split_once(": ") {
            Some((what, _)) if !is_admin => what.into(),
            _ => fault,
        };
        FeedView {
            name: self.name.clone(),
            kind: self.settings.kind(),
            state,
            fault: fault.map(told),
            since: date_text(since),
            last_message: last_message.map(date_text),
            counts,
            settings: is_admin.then(|| self.settings.without_secrets()),
            listening: listening.filter(|_| is_admin).map(|it| it.to_string()),
        }
    }

    pub(super) fn labels(&self) -> Vec<(&'static str, String)> {
        vec![("stream", self.stream.name.clone()), ("feed", self.name.clone())]
    }

    /// It is up unless there is a fault. Gives the state before.
    pub(super) fn report(&self, app: &App, fault: Option<String>) -> State {
        let state = if fault.is_none() { State::Up } else { State::Down };
        let mut status = lock(&self.status);
        let before = std::mem::replace(&mut status.state, state);
        if before != state {
            status.since = now();
            app.metrics.feed_up.get_or_create(&self.labels()).set(fault.is_none().into());
            let (stream, feed) = (&self.stream.name, &self.name);
            match &fault {
                Some(fault) => warn!(stream, feed, fault, "a feed is down"),
                None => info!(stream, feed, "a feed is up"),
            }
        }
        status.fault = fault;
        before
    }
}
