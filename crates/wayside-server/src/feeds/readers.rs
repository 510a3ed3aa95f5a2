//! The shares of a Kafka feed: one in a single server, and one in each process of a cluster.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, mpsc};

use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;
use wayside_runtime::cluster::Crew;
use wayside_runtime::live::Annex;

use super::intake::{Intake, blocking};
use super::settings::KafkaFeed;
use super::share::{Errand, Lot, News, Share};
use crate::brokers::kafka::Topic;
use crate::folder::streams_in;
use crate::lock;
use crate::settings::Settings;

type Guarded = Arc<tokio::sync::Mutex<Share>>;

pub enum Readers {
    Own(Guarded),
    /// With the number by which each process knows its share.
    Crew(Arc<Crew>, u64),
}

/// What process 0 asks of each process, itself included, about the share with this number.
#[derive(Serialize, Deserialize)]
pub struct Question(u64, Wish);

#[derive(Serialize, Deserialize)]
enum Wish {
    Open { feed: KafkaFeed, stream: u64, lot: Lot },
    Run(Errand),
    Close,
}

async fn connect(feed: &KafkaFeed, settings: &Settings) -> Result<Topic, String> {
    Topic::connect(&*feed.access(settings)?, &feed.topic).await
}

impl Readers {
    pub async fn open(
        Intake { app, feed: running, .. }: &Intake,
        feed: &KafkaFeed,
    ) -> Result<Readers, String> {
        static OPENED: AtomicU64 = AtomicU64::new(0);
        let Some(crew) = &app.crew else {
            let share =
                Share::new(connect(feed, &app.settings).await?, Lot { turn: 0, of: 1 }, None);
            return Ok(Readers::Own(Arc::new(share.into())));
        };
        let number = OPENED.fetch_add(1, Ordering::Relaxed);
        let (readers, stream, of) =
            (Readers::Crew(crew.clone(), number), running.stream.number, crew.processes());
        // So topics of few partitions do not all fall to the same processes.
        let lot = |process| Lot { turn: (process + running.number as usize) % of, of };
        ask_all(crew, number, |process| Wish::Open {
            feed: feed.clone(),
            stream,
            lot: lot(process),
        })
        .await?;
        Ok(readers)
    }

    /// Both are by process.
    pub async fn run(&self, mut errand: impl FnMut(usize) -> Errand) -> Result<Vec<News>, String> {
        match self {
            Readers::Own(share) => Ok(vec![share.lock().await.run(errand(0)).await?]),
            Readers::Crew(crew, number) => ask_all(crew, *number, |it| Wish::Run(errand(it))).await,
        }
    }
}

impl Drop for Readers {
    fn drop(&mut self) {
        if let (Readers::Crew(crew, number), Ok(runtime)) = (&*self, Handle::try_current()) {
            let (crew, number) = (crew.clone(), *number);
            runtime.spawn(async move { ask_all(&crew, number, |_| Wish::Close).await.map(drop) });
        }
    }
}

async fn ask_all(
    crew: &Arc<Crew>,
    number: u64,
    mut wish: impl FnMut(usize) -> Wish,
) -> Result<Vec<News>, String> {
    let ask = |process| {
        let (crew, question) = (crew.clone(), Question(number, wish(process)));
        async move {
            let answer = blocking(move || crew.ask::<Result<News, String>>(process, &question));
            let answer = answer.await?.map_err(|why| format!("the cluster has stopped: {why}"))?;
            answer.map_err(|why| format!("{why} (in process {process})"))
        }
    };
    try_join_all(Vec::from_iter((0..crew.processes()).map(ask))).await
}

/// One process's shares of all the feeds.
pub struct Shares {
    settings: Arc<Settings>,
    process: usize,
    runtime: Handle,
    open: Mutex<HashMap<u64, Guarded>>,
}

impl Shares {
    pub fn new(settings: Arc<Settings>, process: usize, runtime: Handle) -> Shares {
        Shares { settings, process, runtime, open: Mutex::default() }
    }

    /// It blocks. The work is a task, which ends with the runtime, where timers would panic after that.
    pub fn answer(self: &Arc<Shares>, question: Question) -> Result<News, String> {
        let (shares, (reply, answer)) = (self.clone(), mpsc::channel());
        self.runtime.spawn(async move { reply.send(shares.grant(question).await) });
        answer.recv().map_err(|_| "the server is shutting down")?
    }

    async fn grant(&self, Question(number, wish): Question) -> Result<News, String> {
        match wish {
            Wish::Open { feed, stream, lot } => {
                let topic = connect(&feed, &self.settings).await?;
                let data = self.settings.data().map_err(|it| it.to_string())?;
                let annex = Annex::new(streams_in(data).join(stream.to_string()), self.process);
                lock(&self.open)
                    .insert(number, Arc::new(Share::new(topic, lot, Some(annex)).into()));
            }
            Wish::Run(errand) => {
                let share = lock(&self.open).get(&number).cloned().ok_or("the feed has ended")?;
                return share.lock().await.run(errand).await;
            }
            Wish::Close => drop(lock(&self.open).remove(&number)),
        }
        Ok(News::default())
    }
}
