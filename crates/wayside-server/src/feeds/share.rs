//! The partitions of a Kafka topic that one process reads, at the word of their feed.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use futures_util::future::try_join_all;
use rskafka::client::partition::OffsetAt;
use serde::{Deserialize, Serialize};
use tracing::info;
use wayside_model::time::Time;
use wayside_runtime::live::{Annex, Delivery, Form, SetAside, Spot};

use super::intake::{blocking, read_options};
use super::memory::Memory;
use super::parcel::Parcel;
use super::partition::Partition;
use super::reader::Heard;
use super::settings::Beginning;
use crate::brokers::kafka::{Topic, timely};
use crate::lock;

/// Which partitions are a share's: those that leave `turn` when divided by `of`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Lot {
    pub turn: usize,
    pub of: usize,
}

/// Which events are due: those up to `until`, and those after `horizon`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Cut {
    pub until: Time,
    pub horizon: Time,
    /// The stream's, as is the segment of its log.
    pub form: Option<Form>,
    pub segment: u64,
}

#[derive(Serialize, Deserialize)]
pub enum Errand {
    /// Opens the partitions that are new, at these offsets or else at the beginning.
    Add(BTreeMap<i32, i64>, Beginning),
    /// As [`Partition::read_on`]. The stream's settings are in JSON.
    Fetch { settings: String, limit: Time, wait: i32 },
    /// Gives the events that are due, and the same again until they are settled.
    Deliver(Cut),
    /// For each of those deliveries: what was set aside without its record, or why it was refused.
    Settle(Vec<Result<Vec<SetAside>, String>>),
}

#[derive(Default, Serialize, Deserialize)]
pub struct News {
    /// By partition, that of the first record that is not wholly delivered.
    pub offsets: BTreeMap<i32, i64>,
    /// The time of the newest event that it holds back.
    pub newest: Option<Time>,
    /// How far the partition has got that is furthest behind, if any has a backlog.
    pub front: Option<Time>,
    pub heard: Heard,
    pub deliveries: Vec<Delivery>,
    /// With their records.
    pub set_aside: Vec<SetAside>,
}

pub struct Share {
    topic: Topic,
    lot: Lot,
    partitions: BTreeMap<i32, Partition>,
    memory: Arc<Mutex<Memory>>,
    outbox: Arc<Mutex<Outbox>>,
}

struct Outbox {
    /// On a cluster, events stay here, and only their outline is delivered.
    annex: Option<Annex>,
    unsettled: Vec<(Parcel, Option<(Delivery, Spot)>)>,
}

impl Outbox {
    fn deliveries(&mut self, segment: u64) -> Result<Vec<Delivery>, String> {
        let mut all = Vec::new();
        for (parcel, annexed) in &mut self.unsettled {
            let Some(annex) = &mut self.annex else {
                all.push(parcel.delivery());
                continue;
            };
            if annexed.as_ref().is_none_or(|it| it.1.segment != segment) {
                let delivery = parcel.delivery();
                let spot = annex.put(segment, &delivery);
                *annexed =
                    Some((delivery, spot.map_err(|why| format!("cannot keep its events: {why}"))?));
            }
            all.extend(annexed.iter().map(|(delivery, spot)| delivery.outline(*spot)));
        }
        Ok(all)
    }

    fn settle(&mut self, outcomes: Vec<Result<Vec<SetAside>, String>>, news: &mut News) {
        for ((parcel, annexed), outcome) in self.unsettled.drain(..).zip(outcomes) {
            match (outcome, annexed) {
                (Err(why), _) => news.heard.rejects.extend(parcel.rejects(&why)),
                (Ok(mut set_aside), Some((delivery, _))) => {
                    set_aside.iter_mut().for_each(|it| delivery.complete(it));
                    news.set_aside.append(&mut set_aside);
                }
                (Ok(_), None) => {}
            }
        }
    }
}

impl Share {
    pub fn new(topic: Topic, lot: Lot, annex: Option<Annex>) -> Share {
        let outbox = Arc::new(Mutex::new(Outbox { annex, unsettled: Vec::new() }));
        Share { topic, lot, partitions: BTreeMap::new(), memory: Arc::default(), outbox }
    }

    pub async fn run(&mut self, errand: Errand) -> Result<News, String> {
        let mut news = News::default();
        match errand {
            Errand::Add(offsets, beginning) => self.add_partitions(&offsets, beginning).await?,
            Errand::Fetch { settings, limit, wait } => {
                let options =
                    read_options(&serde_json::from_str(&settings).map_err(|it| it.to_string())?)?;
                let fetches = self
                    .partitions
                    .values_mut()
                    .map(|it| it.read_on((&self.memory, &options), limit, wait));
                try_join_all(Vec::from_iter(fetches))
                    .await?
                    .into_iter()
                    .for_each(|it| news.heard.add(it));
            }
            Errand::Deliver(cut) => news.deliveries = self.deliver(cut).await?,
            Errand::Settle(outcomes) => lock(&self.outbox).settle(outcomes, &mut news),
        }
        let partitions = || self.partitions.values();
        news.offsets = self.partitions.iter().map(|(&number, it)| (number, it.offset())).collect();
        news.newest = partitions().flat_map(|it| &it.held).map(|it| it.1.time()).max();
        news.front = partitions().filter(|it| it.is_behind).map(|it| it.front).min();
        Ok(news)
    }

    async fn add_partitions(
        &mut self,
        offsets: &BTreeMap<i32, i64>,
        beginning: Beginning,
    ) -> Result<(), String> {
        let mut numbers = self.topic.partitions().await?;
        let Lot { turn, of } = self.lot;
        numbers.retain(|&it| it as usize % of == turn && !self.partitions.contains_key(&it));
        if of > 1 && !numbers.is_empty() {
            info!(topic = self.topic.name(), partitions = ?numbers, "this process reads");
        }
        let opened = numbers.into_iter().map(async |number| {
            let client = self.topic.partition(number).await?;
            let next = match (offsets.get(&number), beginning) {
                (Some(&offset), _) => offset,
                (None, Beginning::Earliest) => {
                    timely(client.get_offset(OffsetAt::Earliest)).await?
                }
                (None, Beginning::Latest) => timely(client.get_offset(OffsetAt::Latest)).await?,
            };
            Ok::<_, String>((number, Partition::new(client, next)))
        });
        let opened = try_join_all(Vec::from_iter(opened)).await?;
        self.partitions.extend(opened);
        Ok(())
    }

    async fn deliver(&mut self, cut: Cut) -> Result<Vec<Delivery>, String> {
        let (is_due, mut due) = (|time: Time| time <= cut.until || time > cut.horizon, Vec::new());
        for partition in self.partitions.values_mut() {
            due.extend(partition.held.extract_if(.., |it| is_due(it.1.time())).map(|it| it.1));
        }
        let outbox = self.outbox.clone();
        blocking(move || {
            let mut outbox = lock(&outbox);
            outbox.unsettled.extend(Parcel::pack(due, cut.form).into_iter().map(|it| (it, None)));
            outbox.deliveries(cut.segment)
        })
        .await?
    }
}
