//! From a source's messages to the stream's log, for as long as one connection lasts.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::http::StatusCode;
use wayside_io::ReadOptions;
use wayside_runtime::live::{Delivery, Receipt, SetAside, Verdict, Work};

use super::memory::{self, Memory};
use super::parcel::{Item, Parcel};
use super::pieces::Message;
use super::reader::Heard;
use super::{Feed, Position};
use crate::app::App;
use crate::lock;
use crate::store::Aside;
use crate::stream::{Clock, Stream, StreamSettings};
use crate::times::now;

/// No user has this number, so only those who see all of a stream's rejects see a feed's.
pub const SENDER: u64 = 0;
const RETRY: Duration = Duration::from_millis(250);
pub const MOST_CHARACTERS: usize = 1000;

pub struct Intake {
    pub app: Arc<App>,
    pub feed: Arc<Feed>,
    /// It ends with the connection, since the next may bring the same messages again.
    memory: Arc<Mutex<Memory>>,
    /// The stream is still to be told that a backlog is coming.
    has_backlog: AtomicBool,
}

pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, String> {
    tokio::task::spawn_blocking(work).await.map_err(|_| "the server failed; see its log".into())
}

/// A stream that refuses this does not move its time either.
pub async fn catch_up(stream: &Stream) {
    let is_live = stream.settings().clock == Clock::Live;
    if is_live && let Ok(place) = stream.place(SENDER).await {
        let _ = stream.commit(Work::CatchUp, place).await;
    }
}

pub fn read_options(settings: &StreamSettings) -> Result<ReadOptions, String> {
    settings.read_options().map_err(|why| format!("cannot use the stream's settings: {why}"))
}

impl Intake {
    pub fn new(app: &Arc<App>, feed: &Arc<Feed>, has_backlog: bool) -> Intake {
        let (memory, has_backlog) = (Arc::default(), has_backlog.into());
        Intake { app: app.clone(), feed: feed.clone(), memory, has_backlog }
    }

    pub async fn up(&self) {
        self.announce_backlog().await;
        self.feed.report(&self.app, None);
    }

    async fn announce_backlog(&self) {
        if self.has_backlog.swap(false, Ordering::Relaxed) {
            catch_up(&self.feed.stream).await;
        }
    }

    pub fn read_options(&self) -> Result<ReadOptions, String> {
        read_options(&self.feed.stream.settings())
    }

    /// Returns once the source may forget them.
    pub async fn take(&self, messages: Vec<Message>) -> Result<(), String> {
        self.accept(memory::read(&self.memory, messages, self.read_options()?).await?).await
    }

    /// The same, for messages that have been read.
    pub async fn accept(&self, (items, heard): (Vec<Item>, Heard)) -> Result<(), String> {
        self.note(heard).await?;
        let form = self.feed.stream.form();
        for parcel in blocking(move || Parcel::pack(items, form)).await? {
            let parcel = Arc::new(parcel);
            let make = || {
                let parcel = parcel.clone();
                blocking(move || vec![((), parcel.delivery())])
            };
            for why in self.offer(make).await?.into_iter().filter_map(|it| it.1.err()) {
                self.reject(parcel.rejects(&why).collect()).await?;
            }
        }
        Ok(())
    }

    /// Counts it, and lists what could not be read.
    pub async fn note(&self, heard: Heard) -> Result<(), String> {
        self.reject(heard.rejects).await?;
        let mut status = lock(&self.feed.status);
        if heard.messages > 0 {
            status.last_message = Some(now());
        }
        status.counts.messages += heard.messages;
        status.counts.without_events += heard.without_events;
        status.counts.dropped += heard.dropped;
        Ok(())
    }

    /// Has the stream judge deliveries together, however long it takes nothing. `make` gives them for
    /// each try, each with a label. Gives their receipts, or why they do not suit the stream.
    pub async fn offer<L, F>(
        &self,
        make: impl Fn() -> F,
    ) -> Result<Vec<(L, Result<Receipt, String>)>, String>
    where
        F: Future<Output = Result<Vec<(L, Delivery)>, String>>,
    {
        self.announce_backlog().await;
        let (stream, mut has_waited) = (&self.feed.stream, false);
        loop {
            let (labels, deliveries): (Vec<L>, Vec<Delivery>) = make().await?.into_iter().unzip();
            let sizes = Vec::from_iter(deliveries.iter().map(|it| it.len() as u64));
            let outcomes = match stream.place(SENDER).await {
                Ok(place) => {
                    stream.commit_all(deliveries.into_iter().map(Work::Events), place).await
                }
                Err(refusal) => vec![Err(refusal)],
            };
            let mut refusals = outcomes.iter().filter_map(|it| it.as_ref().err());
            if let Some(refusal) = refusals.find(|it| it.status == StatusCode::SERVICE_UNAVAILABLE)
            {
                // The source's backlog grows meanwhile.
                if !std::mem::replace(&mut has_waited, true) {
                    catch_up(stream).await;
                }
                self.wait(&refusal.error).await;
            } else if !outcomes.iter().flatten().any(|it| it.is_misplaced) {
                let mut status = lock(&self.feed.status);
                status.fault.take_if(|_| has_waited);
                let judged = outcomes.iter().zip(sizes).filter(|it| it.0.is_ok());
                status.counts.events += judged.map(|it| it.1).sum::<u64>();
                let outcomes = outcomes.into_iter().map(|it| it.map_err(|it| it.error));
                return Ok(labels.into_iter().zip(outcomes).collect());
            }
        }
    }

    async fn wait(&self, why: &str) {
        lock(&self.feed.status).fault = Some(format!("it waits for the stream: {why}"));
        tokio::time::sleep(RETRY).await;
    }

    async fn reject(&self, rejects: Vec<SetAside>) -> Result<(), String> {
        if rejects.is_empty() {
            return Ok(());
        }
        let (stream, keep) = (&self.feed.stream, self.app.settings.keep.set_aside);
        let name =
            |it: &SetAside| if it.verdict == Verdict::Garbled { "garbled" } else { "unreadable" };
        let aside = |it: &SetAside| Aside {
            line: it.line,
            verdict: name(it).into(),
            reason: format!("from the feed `{}`: {}", self.feed.name, it.reason),
            record: it.record.chars().take(MOST_CHARACTERS).collect(),
        };
        let latest = &rejects[rejects.len().saturating_sub(keep as usize)..];
        let records: Arc<[Aside]> = latest.iter().map(aside).collect();
        let mut has_waited = false;
        loop {
            let (app, number, records) = (self.app.clone(), stream.number, records.clone());
            match blocking(move || app.store.add_set_aside(number, SENDER, now(), &records, keep))
                .await?
            {
                Ok(()) => break,
                Err(error) => self.wait(&format!("cannot list its rejects: {error}")).await,
            }
            has_waited = true;
        }
        rejects.iter().for_each(|it| self.app.metrics.count_events(&stream.name, name(it), 1));
        let mut status = lock(&self.feed.status);
        status.fault.take_if(|_| has_waited);
        status.counts.rejected +=
            rejects.iter().filter(|it| it.verdict != Verdict::Garbled).count() as u64;
        Ok(())
    }

    pub fn position(&self) -> Option<Position> {
        lock(&self.feed.position).clone()
    }

    pub async fn store_position(&self, position: Position) -> Result<(), String> {
        if self.position().as_ref() == Some(&position) {
            return Ok(());
        }
        let (app, feed) = (self.app.clone(), self.feed.clone());
        let store = blocking(move || {
            let stored = app.store.put_position(feed.number, &position);
            stored.map(|()| *lock(&feed.position) = Some(position))
        });
        store.await?.map_err(|why| format!("cannot store how far it has got: {why}"))
    }
}
