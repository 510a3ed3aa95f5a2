//! From a source's messages to the stream's log, for as long as one connection lasts.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::http::StatusCode;
use wayside_io::ReadOptions;
use wayside_runtime::live::{SetAside, Verdict, Work};

use super::memory::Memory;
use super::parcel::{Item, Parcel};
use super::pieces::Message;
use super::reader::{self, Reading};
use super::{Feed, Position};
use crate::app::App;
use crate::lock;
use crate::store::Aside;
use crate::stream::{Clock, Stream};
use crate::times::now;

/// No user has this number, so only those who see all of a stream's rejects see a feed's.
const SENDER: u64 = 0;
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
        let options = self.feed.stream.settings().read_options();
        options.map_err(|why| format!("cannot use the stream's settings: {why}"))
    }

    /// Returns once the source may forget them.
    pub async fn take(&self, messages: Vec<Message>) -> Result<(), String> {
        self.commit(self.read(messages).await?).await
    }

    /// Gives their events in the order of the messages, and lists what could not be read.
    pub async fn read(&self, messages: Vec<Message>) -> Result<Vec<Item>, String> {
        let (options, memory, count) = (self.read_options()?, self.memory.clone(), messages.len());
        let read = blocking(move || {
            let mut reading = reader::read_all(&messages, &options);
            lock(&memory).complete(&mut reading.items);
            reading
        });
        self.accept(count, read.await?).await
    }

    /// For a reading of so many messages.
    pub async fn accept(&self, messages: usize, reading: Reading) -> Result<Vec<Item>, String> {
        let without_events = messages - reading.fruitful_messages();
        self.reject(reading.rejects.into_iter().map(|it| it.1).collect()).await?;
        let mut status = lock(&self.feed.status);
        status.last_message = Some(now());
        status.counts.messages += messages as u64;
        status.counts.without_events += without_events as u64;
        Ok(reading.items)
    }

    /// Returns once each is in the log or among the rejects, however long the stream takes nothing.
    pub async fn commit(&self, items: Vec<Item>) -> Result<(), String> {
        let stream = &self.feed.stream;
        let form = stream.form();
        for parcel in blocking(move || Parcel::pack(items, form)).await? {
            self.announce_backlog().await;
            let (parcel, mut has_waited) = (Arc::new(parcel), false);
            let outcome = loop {
                let own = parcel.clone();
                let work = Work::Events(blocking(move || own.delivery()).await?);
                match async { stream.commit(work, stream.place(SENDER).await?).await }.await {
                    Err(refusal) if refusal.status == StatusCode::SERVICE_UNAVAILABLE => {
                        // The source's backlog grows meanwhile.
                        if !std::mem::replace(&mut has_waited, true) {
                            catch_up(stream).await;
                        }
                        self.wait(&refusal.error).await;
                    }
                    outcome => break outcome,
                }
            };
            lock(&self.feed.status).fault.take_if(|_| has_waited);
            match outcome {
                Ok(_) => lock(&self.feed.status).counts.events += parcel.items.len() as u64,
                Err(refusal) => {
                    let reject =
                        |it: &Item| reader::unreadable(&refusal.error, it.record.as_bytes());
                    self.reject(parcel.items.iter().map(reject).collect()).await?;
                }
            }
        }
        Ok(())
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
