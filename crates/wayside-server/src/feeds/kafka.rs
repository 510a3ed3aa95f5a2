//! All partitions of a Kafka topic, merged by the times of their events.
//!
//! Invariant: an event is held back while another partition may still have an older one, which it
//! would make late. A stored offset is that of the first record that is not wholly in the log.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use rskafka::client::partition::OffsetAt;
use wayside_model::time::Time;

use super::Position;
use super::intake::{Intake, catch_up};
use super::partition::Partition;
use super::settings::{Beginning, KafkaFeed};
use crate::brokers::kafka::{Topic, timely};
use crate::times::now;

/// How long the broker may wait for records when there is nothing else to do.
const IDLE_MILLISECONDS: i32 = 100;
/// Without a backlog, records gather for so long, to share a sync.
const ROUND: Duration = Duration::from_millis(10);
const LOOK_FOR_PARTITIONS_EVERY: Duration = Duration::from_secs(5);

pub async fn attend(intake: &Intake, settings: &KafkaFeed) -> Result<Infallible, String> {
    let topic = Topic::connect(&*settings.access(&intake.app)?, &settings.topic).await?;
    let mut reader = Reader { intake, topic, partitions: BTreeMap::new(), limit: Time::MAX };
    loop {
        reader.add_partitions(settings.from).await?;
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
    topic: Topic,
    partitions: BTreeMap<i32, Partition>,
    /// How far the partition has got that is furthest behind. `Time::MAX` if none has a backlog.
    limit: Time,
}

impl Reader<'_> {
    async fn add_partitions(&mut self, from: Beginning) -> Result<(), String> {
        let (stored, beginning) = match self.intake.position() {
            // All that a partition has is new if it was made after the feed.
            Some(Position::Offsets(offsets)) => (offsets, OffsetAt::Earliest),
            _ if from == Beginning::Earliest => (BTreeMap::new(), OffsetAt::Earliest),
            _ => (BTreeMap::new(), OffsetAt::Latest),
        };
        let mut numbers = self.topic.partitions().await?;
        numbers.retain(|it| !self.partitions.contains_key(it));
        let opened = numbers.into_iter().map(async |number| {
            let client = self.topic.partition(number).await?;
            let next = match stored.get(&number) {
                Some(&offset) => offset,
                None => timely(client.get_offset(beginning)).await?,
            };
            Ok::<_, String>((number, Partition::new(client, next)))
        });
        let opened = try_join_all(Vec::from_iter(opened)).await?;
        self.partitions.extend(opened);
        self.store_offsets().await?;
        if self.partitions.is_empty() { Err(self.topic.missing()) } else { Ok(()) }
    }

    async fn store_offsets(&self) -> Result<(), String> {
        // A broker that is starting may not show every partition yet.
        let mut offsets = match self.intake.position() {
            Some(Position::Offsets(offsets)) => offsets,
            _ => BTreeMap::new(),
        };
        for (&number, partition) in &self.partitions {
            offsets.insert(number, partition.offset());
        }
        self.intake.store_position(Position::Offsets(offsets)).await
    }

    async fn round(&mut self) -> Result<(), String> {
        let (intake, stream, limit) = (self.intake, &self.intake.feed.stream, self.limit);
        // An event waits one round, in which every partition shows what was written before it.
        let held = self.partitions.values().flat_map(|it| &it.held);
        let ripe = held.map(|it| it.1.time()).max();
        let wait = if ripe.is_none() && limit == Time::MAX { IDLE_MILLISECONDS } else { 0 };
        let fetches = self.partitions.values_mut().map(|it| it.read_on(intake, limit, wait));
        try_join_all(Vec::from_iter(fetches)).await?;

        let behind = self.partitions.values().filter(|it| it.is_behind);
        self.limit = behind.map(|it| it.front).min().unwrap_or(Time::MAX);
        let timing = stream.settings().timing();
        let is_lagging = Time::MIN < self.limit && self.limit < now() - timing.lateness;
        if is_lagging && !stream.status().is_catching_up {
            catch_up(stream).await;
        }

        // The stream sets those aside that are too far ahead, so they make nothing late.
        let (until, horizon) = (self.limit.min(ripe.unwrap_or(Time::MIN)), now() + timing.future);
        let is_due = |time: Time| time <= until || time > horizon;
        let mut due = Vec::new();
        for partition in self.partitions.values_mut() {
            due.extend(partition.held.extract_if(.., |it| is_due(it.1.time())).map(|it| it.1));
        }
        if !due.is_empty() {
            intake.commit(due).await?;
        }
        self.store_offsets().await
    }
}
