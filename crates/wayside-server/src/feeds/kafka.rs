//! All partitions of a Kafka topic, merged by the times of their events.
//!
//! Invariant: an event is held back while another partition may still have an older one, which it
//! would make late. A stored offset is that of the first record that is not wholly in the log.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::{Duration, Instant};

use tokio::task::JoinHandle;
use tracing::warn;
use wayside_model::time::Time;
use wayside_runtime::live::Receipt;

use super::Position;
use super::intake::{Intake, SENDER, blocking, catch_up};
use super::readers::Readers;
use super::settings::{Beginning, KafkaFeed};
use super::share::{Cut, Errand, News};
use crate::brokers::kafka::missing_topic;
use crate::stream::record;
use crate::times::now;

/// How long the broker may wait for records when there is nothing else to do.
const IDLE_MILLISECONDS: i32 = 100;
/// Without a backlog, records gather for so long, to share a sync.
const ROUND: Duration = Duration::from_millis(10);
const STORE_AGAIN_AFTER: Duration = Duration::from_secs(5);
const LOOK_FOR_PARTITIONS_EVERY: Duration = Duration::from_secs(5);

pub async fn attend(intake: &Intake, settings: &KafkaFeed) -> Result<Infallible, String> {
    let readers = Readers::open(intake, settings).await?;
    let mut reader = Reader {
        intake,
        readers,
        offsets: BTreeMap::new(),
        ripe: None,
        limit: Time::MAX,
        fetched: Time::MIN,
        storing: None,
    };
    loop {
        reader.add_partitions(settings).await?;
        let looked = Instant::now();
        while looked.elapsed() < LOOK_FOR_PARTITIONS_EVERY {
            let next = tokio::time::Instant::now() + ROUND;
            reader.round().await?;
            intake.up().await;
            if reader.limit == Time::MAX {
                tokio::time::sleep_until(next).await;
            }
        }
    }
}

struct Reader<'a> {
    intake: &'a Intake,
    readers: Readers,
    offsets: BTreeMap<i32, i64>,
    /// The newest event that is held back. An event waits one round, in which every partition shows
    /// what was written before it.
    ripe: Option<Time>,
    /// How far the partition has got that is furthest behind. `Time::MAX` if none has a backlog.
    limit: Time,
    /// When the last fetch began.
    fetched: Time,
    storing: Option<JoinHandle<()>>,
}

impl Reader<'_> {
    async fn add_partitions(&mut self, settings: &KafkaFeed) -> Result<(), String> {
        let beginning;
        (self.offsets, beginning) = match self.intake.position() {
            // All that a partition has is new if it was made after the feed.
            Some(Position::Offsets(offsets)) => (offsets, Beginning::Earliest),
            _ => (BTreeMap::new(), settings.from),
        };
        let all = self.readers.run(|_| Errand::Add(self.offsets.clone(), beginning)).await?;
        let is_missing = all.iter().all(|it| it.offsets.is_empty());
        self.take_news(all).await?;
        if self.intake.position().is_none() {
            // Otherwise a restart would look for the latest again, and pass over what has come since.
            self.intake.store_position(Position::Offsets(self.offsets.clone())).await?;
        }
        if is_missing { Err(missing_topic(&settings.topic)) } else { Ok(()) }
    }

    async fn take_news(&mut self, all: Vec<News>) -> Result<(), String> {
        self.ripe = all.iter().filter_map(|it| it.newest).max();
        self.limit = all.iter().filter_map(|it| it.front).min().unwrap_or(Time::MAX);
        for News { offsets, heard, set_aside, .. } in all {
            // A broker that is starting may not show every partition yet.
            self.offsets.extend(offsets);
            self.intake.note(heard).await?;
            if !set_aside.is_empty() {
                let (app, stream) = (self.intake.app.clone(), self.intake.feed.stream.clone());
                let receipt = Receipt { set_aside, ..Receipt::default() };
                blocking(move || record(&app, &stream, SENDER, &receipt)).await?;
            }
        }
        Ok(())
    }

    /// Reading goes on while the database is slow or away. Old offsets only make records come again.
    fn store_offsets(&mut self) {
        let position = Position::Offsets(self.offsets.clone());
        let is_free = self.storing.as_ref().is_none_or(JoinHandle::is_finished);
        if is_free && self.intake.position().as_ref() != Some(&position) {
            let intake = Intake::new(&self.intake.app, &self.intake.feed, false);
            self.storing = Some(tokio::spawn(async move {
                if let Err(fault) = intake.store_position(position).await {
                    warn!(
                        stream = intake.feed.stream.name,
                        feed = intake.feed.name,
                        fault,
                        "a feed reads on"
                    );
                    tokio::time::sleep(STORE_AGAIN_AFTER).await;
                }
            }));
        }
    }

    async fn round(&mut self) -> Result<(), String> {
        let (stream, ripe, limit) = (&self.intake.feed.stream, self.ripe, self.limit);
        let wait = if ripe.is_none() && limit == Time::MAX { IDLE_MILLISECONDS } else { 0 };
        let settings = serde_json::to_string(&*stream.settings()).map_err(|it| it.to_string())?;
        let fetch = |_| Errand::Fetch { settings: settings.clone(), limit, wait };
        let before = std::mem::replace(&mut self.fetched, now());
        self.take_news(self.readers.run(fetch).await?).await?;

        let timing = stream.settings().timing();
        let is_lagging = Time::MIN < self.limit && self.limit < now() - timing.lateness;
        if is_lagging && !stream.status().is_catching_up {
            catch_up(stream).await;
        }
        let front = self.limit;
        if let Some(ripe) = ripe {
            // The stream sets those aside that are too far ahead, so they make nothing late.
            self.commit(front.min(ripe), now() + timing.future).await?;
        }
        // What this round fetched is held for the next, so all is delivered only up to the one before.
        let delivered = if self.ripe.is_none() { self.fetched } else { before.min(limit) };
        stream.vouch(self.intake.feed.number, Some(delivered.min(front)));
        self.store_offsets();
        Ok(())
    }

    async fn commit(&mut self, until: Time, horizon: Time) -> Result<(), String> {
        let (stream, readers) = (&self.intake.feed.stream, &self.readers);
        let deliver = || async move {
            let status = stream.status();
            let cut = Cut { until, horizon, form: status.form, segment: status.segment };
            let mut all = Vec::new();
            for (process, news) in
                readers.run(|_| Errand::Deliver(cut)).await?.into_iter().enumerate()
            {
                all.extend(
                    news.deliveries.into_iter().enumerate().map(|(at, it)| ((process, at), it)),
                );
            }
            if status.form.is_none() {
                // The first fixes the form, and a stray message may be all that one process has.
                all.sort_by_key(|(label, it)| (label.1, usize::MAX - it.len()));
            }
            Ok(all)
        };
        let mut outcomes = self.intake.offer(deliver).await?;
        let incomplete = |it: Receipt| if it.lacks_records { it.set_aside } else { Vec::new() };
        let settle = |process| {
            let own = outcomes.extract_if(.., |it| it.0.0 == process);
            Errand::Settle(own.map(|it| it.1.map(incomplete)).collect())
        };
        self.take_news(self.readers.run(settle).await?).await
    }
}
