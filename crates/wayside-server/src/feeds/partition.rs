//! Reads one partition of a Kafka topic, and holds its events until they are due.

use std::sync::{Arc, Mutex};

use rskafka::client::error::{Error, ProtocolError, RequestError};
use rskafka::client::partition::{OffsetAt, PartitionClient};
use rskafka::record::RecordAndOffset;
use tracing::warn;
use wayside_io::ReadOptions;
use wayside_model::time::Time;

use super::memory::{self, Memory};
use super::parcel::Item;
use super::pieces::Message;
use super::reader::Heard;
use crate::brokers::kafka::timely;
use crate::times::now;

/// A larger batch still comes whole.
const FETCH_BYTES: i32 = 256 << 10;
/// How many batches are fetched singly before the other partitions have their turn.
const MOST_STEPS: usize = 100;

/// A partition that holds back more events is not read further ahead.
const MOST_HELD: usize = 4096;
/// How far a partition has got is the median of so many events, since a tracker's clock may be wrong.
const WITNESSES: usize = 15;

pub struct Partition {
    client: PartitionClient,
    /// The offset to fetch from.
    next: i64,
    /// Every offset before this one was there to be fetched when the broker was last asked.
    stable: i64,
    pub is_behind: bool,
    /// About the time of the last events that were read.
    pub front: Time,
    /// Events that are not yet committed, each with its record's offset.
    pub held: Vec<(i64, Item)>,
}

enum Fetched {
    /// With the offset after the partition's last.
    Records(Vec<RecordAndOffset>, i64),
    /// The reply had the mark that ends a transaction. The client fails on those, and so loses the
    /// whole reply.
    Mark,
    OutOfRange,
}

impl Partition {
    pub fn new(client: PartitionClient, next: i64) -> Partition {
        Partition { client, next, stable: 0, is_behind: false, front: Time::MIN, held: Vec::new() }
    }

    /// That of the first record that is not wholly committed.
    pub fn offset(&self) -> i64 {
        self.held.first().map_or(self.next, |it| it.0)
    }

    /// `limit` is the front of the partition that is furthest behind, and `wait` is in milliseconds.
    pub async fn read_on(
        &mut self,
        (memory, options): (&Arc<Mutex<Memory>>, &ReadOptions),
        limit: Time,
        wait: i32,
    ) -> Result<Heard, String> {
        self.is_behind = true;
        if self.held.len() > MOST_HELD && self.front > limit {
            return Ok(Heard::default());
        }
        let records = match self.fetch(FETCH_BYTES, wait).await? {
            Fetched::Records(records, end) => self.pass(&records, end).await.map(|()| records)?,
            Fetched::Mark => self.step_over_marks().await?,
            Fetched::OutOfRange => return self.begin_again().await,
        };
        if records.is_empty() {
            return Ok(Heard::default());
        }
        let offsets = Vec::from_iter(records.iter().map(|it| it.offset));
        let messages = records.into_iter().map(|it| self.message(it)).collect();
        let (items, heard) = memory::read(memory, messages, options.clone()).await?;
        let mut latest = Vec::from_iter(items.iter().rev().take(WITNESSES).map(Item::time));
        latest.sort_unstable();
        self.front = latest.get(latest.len().saturating_sub(1) / 2).copied().unwrap_or(self.front);
        self.held.extend(items.into_iter().map(|it| (offsets[it.message], it)));
        Ok(heard)
    }

    async fn fetch(&self, bytes: i32, wait: i32) -> Result<Fetched, String> {
        timely(async {
            match self.client.fetch_records(self.next, 1..bytes + 1, wait).await {
                Ok((records, end)) => Ok(Fetched::Records(records, end)),
                Err(Error::ServerError {
                    protocol_error: ProtocolError::OffsetOutOfRange, ..
                }) => Ok(Fetched::OutOfRange),
                Err(Error::Request(RequestError::ReadVersionedError(why)))
                    if why.to_string().contains(" control ") =>
                {
                    Ok(Fetched::Mark)
                }
                Err(error) => Err(error),
            }
        })
        .await
    }

    /// A fetch of one byte gives just the next batch, and a mark is a batch of one offset.
    async fn step_over_marks(&mut self) -> Result<Vec<RecordAndOffset>, String> {
        let (mut all, mut bytes) = (Vec::new(), 0);
        for _ in 0..MOST_STEPS {
            match self.fetch(1, 0).await? {
                Fetched::Records(records, end) => {
                    self.pass(&records, end).await?;
                    bytes += records.iter().map(|it| it.record.approximate_size()).sum::<usize>();
                    all.extend(records);
                }
                Fetched::Mark => self.next += 1,
                Fetched::OutOfRange => break,
            }
            if !self.is_behind || bytes >= FETCH_BYTES as usize {
                break;
            }
        }
        Ok(all)
    }

    /// Moves past what a fetch gave. If that is nothing, compaction may have emptied a batch, and the
    /// client does not tell where it ends.
    async fn pass(&mut self, records: &[RecordAndOffset], end: i64) -> Result<(), String> {
        if let Some(last) = records.last() {
            (self.next, self.is_behind) = (last.offset + 1, last.offset + 1 < end);
            return Ok(());
        }
        if self.next < self.stable {
            self.next += 1;
        } else if self.next < end {
            // It is less than the end while a transaction is open.
            self.stable = timely(self.client.get_offset(OffsetAt::Latest)).await?;
        }
        self.is_behind = self.next < self.stable;
        Ok(())
    }

    fn message(&self, RecordAndOffset { record, .. }: RecordAndOffset) -> Message {
        let mut topic = self.client.topic().to_string();
        topic.extend(record.key.map(|key| format!("/{}", String::from_utf8_lossy(&key))));
        let received = Some(Time(record.timestamp.timestamp_millis()));
        let received = received.filter(|it| it.0 > 0 && it.is_supported()).unwrap_or_else(now);
        Message { topic, payload: record.value.unwrap_or_default(), received }
    }

    /// The broker has deleted the next record, or the topic was made anew.
    async fn begin_again(&mut self) -> Result<Heard, String> {
        let earliest = timely(self.client.get_offset(OffsetAt::Earliest)).await?;
        let (topic, partition, wanted) = (self.client.topic(), self.client.partition(), self.next);
        warn!(topic, partition, wanted, earliest, "an offset is gone; reading from the earliest");
        self.held.iter_mut().for_each(|it| it.0 = it.0.min(earliest));
        (self.next, self.stable) = (earliest, 0);
        Ok(Heard { dropped: (earliest - wanted).max(0) as u64, ..Heard::default() })
    }
}
