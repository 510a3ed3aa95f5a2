//! Connections to a Kafka cluster, and publishing to a topic of it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use rskafka::BackoffConfig;
use rskafka::chrono::DateTime;
use rskafka::client::error::Error;
use rskafka::client::partition::{Compression, PartitionClient, UnknownTopicHandling};
use rskafka::client::{Client, ClientBuilder, Credentials, SaslConfig};
use rskafka::record::Record;
use tracing::Dispatch;
use tracing::instrument::WithSubscriber;
use wayside_model::suggest::{printable, quote};

use super::access::Sasl;
use super::{Access, Message};
use crate::certificates::reworded;
use crate::times::now;

const PATIENCE: Duration = Duration::from_secs(15);

/// Half of what a broker takes in one batch by default.
const BATCH_BYTES: usize = 512 << 10;
/// A record's length, offset and time take no more.
const RECORD_OVERHEAD: usize = 32;

/// How long a producer goes by the partitions that it knows.
const FRESH_FOR: Duration = Duration::from_secs(300);

/// The client has no time-outs of its own. It would also log each try, and each error that is handled.
pub async fn timely<T>(request: impl Future<Output = Result<T, Error>>) -> Result<T, String> {
    let answer = tokio::time::timeout(PATIENCE, request.with_subscriber(Dispatch::none())).await;
    answer.map_err(|_| "the broker did not answer in time")?.map_err(|error| match error {
        Error::ServerError { protocol_error, .. } => {
            format!("the broker refused: {protocol_error}")
        }
        error => format!("cannot reach the broker: {}", reworded(&printable(&error.to_string()))),
    })
}

pub struct Topic {
    client: Client,
    name: String,
}

impl Topic {
    pub async fn connect(access: &Access, name: &str) -> Result<Topic, String> {
        // The client would otherwise try for ever, and nobody would know of the outage.
        let (pause, deadline) = (Duration::from_millis(50), Some(Duration::from_millis(200)));
        let backoff = BackoffConfig { init_backoff: pause, deadline, ..BackoffConfig::default() };
        let hosts = access.hosts.iter().map(|(host, port)| format!("{host}:{port}")).collect();
        let mut builder = ClientBuilder::new(hosts).client_id("wayside").backoff_config(backoff);
        if let Some(tls) = access.tls.clone() {
            builder = builder.tls_config(tls);
        }
        if let Some((user, password)) = access.login.clone() {
            let mechanism = match access.sasl {
                Sasl::Plain => SaslConfig::Plain,
                Sasl::ScramSha256 => SaslConfig::ScramSha256,
                Sasl::ScramSha512 => SaslConfig::ScramSha512,
            };
            builder = builder.sasl_config(mechanism(Credentials::new(user, password)));
        }
        Ok(Topic { client: timely(builder.build()).await?, name: name.into() })
    }

    /// Empty if there is no such topic. Asking for it by name could make the broker create it.
    pub async fn partitions(&self) -> Result<BTreeSet<i32>, String> {
        let mut topics = timely(self.client.list_topics()).await?.into_iter();
        Ok(topics.find(|it| it.name == self.name).map(|it| it.partitions).unwrap_or_default())
    }

    pub async fn partition(&self, number: i32) -> Result<PartitionClient, String> {
        timely(self.client.partition_client(&self.name, number, UnknownTopicHandling::Error)).await
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}

pub fn missing_topic(name: &str) -> String {
    format!("the broker has no such topic, or does not show it: {}", quote(name))
}

pub struct Producer {
    topic: Topic,
    /// How many partitions there were, and when.
    counted: Option<(u32, Instant)>,
    partitions: BTreeMap<i32, PartitionClient>,
}

impl Producer {
    pub async fn open(access: &Access, topic: &str) -> Result<Producer, String> {
        let topic = Topic::connect(access, topic).await?;
        Ok(Producer { topic, counted: None, partitions: BTreeMap::new() })
    }

    /// Returns once all replicas that are in sync have them.
    pub async fn publish(&mut self, messages: &[Message]) -> Result<(), String> {
        let count = match self.counted.filter(|it| it.1.elapsed() < FRESH_FOR) {
            Some((count, _)) => count,
            None => {
                let count = self.topic.partitions().await?.len() as u32;
                self.counted.insert((count, Instant::now())).0
            }
        };
        let timestamp = DateTime::from_timestamp_millis(now().0).unwrap_or_default();
        // By partition, its batches in order, each with its size.
        let mut batches: BTreeMap<i32, Vec<(Vec<Record>, usize)>> = BTreeMap::new();
        for Message { key, body } in messages {
            let number = (murmur2(key.as_bytes()) & 0x7fff_ffff).checked_rem(count);
            let own = batches
                .entry(number.ok_or_else(|| missing_topic(&self.topic.name))? as i32)
                .or_default();
            let (key, value) = (Some(key.clone().into()), Some(body.clone().into()));
            let record = Record { key, value, headers: BTreeMap::new(), timestamp };
            let size = record.approximate_size() + RECORD_OVERHEAD;
            match own.last_mut().filter(|it| it.1 + size <= BATCH_BYTES) {
                Some((records, bytes)) => {
                    records.push(record);
                    *bytes += size;
                }
                None => own.push((vec![record], size)),
            }
        }
        let sends = batches.into_iter().map(|(number, batches)| {
            let (known, topic) = (self.partitions.remove(&number), &self.topic);
            async move {
                let partition = match known {
                    Some(partition) => partition,
                    None => topic.partition(number).await?,
                };
                for (records, _) in batches {
                    timely(partition.produce(records, Compression::NoCompression)).await?;
                }
                Ok::<_, String>((number, partition))
            }
        });
        let used = futures_util::future::try_join_all(Vec::from_iter(sends)).await?;
        self.partitions.extend(used);
        Ok(())
    }
}

/// MurmurHash2 with the seed of Kafka's own producer, so that a key has the same partition there.
fn murmur2(key: &[u8]) -> u32 {
    let scaled = |it: u32| it.wrapping_mul(0x5bd1_e995);
    let (words, rest) = key.as_chunks::<4>();
    let mut hash = words.iter().fold(0x9747_b28c ^ key.len() as u32, |hash, word| {
        let word = scaled(u32::from_le_bytes(*word));
        scaled(hash) ^ scaled(word ^ (word >> 24))
    });
    if !rest.is_empty() {
        hash = scaled(hash ^ rest.iter().rev().fold(0, |word, &it| word << 8 | u32::from(it)));
    }
    hash = scaled(hash ^ (hash >> 13));
    hash ^ (hash >> 15)
}
