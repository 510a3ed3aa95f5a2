//! A stream, as the rest of the server sees it: a queue to its thread, and what that last reported.

mod health;
mod memory;
mod planner;
mod receipts;
mod settings;
mod storer;
mod watch;
mod worker;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use wayside_model::event::Event;
use wayside_model::time::Time;
use wayside_runtime::RunError;
use wayside_runtime::live::{Form, LiveStream, Receipt, Status, Work};

pub use self::health::{Health, State};
pub use self::receipts::Outcome;
#[cfg(feature = "kafka")]
pub use self::receipts::record;
pub use self::settings::{Clock, StreamSettings};
use self::storer::Backlog;
use self::worker::Worker;
use crate::app::App;
use crate::lock;
use crate::refusal::{Answer, Refusal};
use crate::server::STACK_BYTES;
use crate::store::StoredStream;
use crate::times::now;

/// How long a request waits for a place in the queue.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Stream {
    pub number: u64,
    pub name: String,
    opened: Time,
    settings: Mutex<StreamSettings>,
    report: Mutex<Report>,
    backlog: Backlog,
    /// By feed, until when it has delivered all that its source had.
    heard: Mutex<HashMap<u64, Time>>,

    /// Bounded by `places`, except for changes, of which each user has one under way at most.
    queue: mpsc::Sender<Job>,
    /// By user, so that nobody's slow or many requests keep out another's.
    places: Mutex<HashMap<u64, Arc<Semaphore>>>,
    capacity: usize,
    thread: Mutex<Option<JoinHandle<Result<(), RunError>>>>,
}

/// Kept apart from the thread, so that it can be read while that is busy or stuck.
struct Report {
    status: Status,
    fault: Option<String>,
    /// By subscription, why it does not run.
    stopped: HashMap<u64, String>,
    columns: Vec<String>,
}

enum Job {
    /// No seal comes between them.
    Commit(Vec<(Work, Ticket)>),
    Vehicles(oneshot::Sender<Answer<Vec<Event>>>, Place),
    Reconcile,
    Stop,
}

struct Ticket {
    reply: oneshot::Sender<Answer<Receipt>>,
    /// With none, the work is a change that the store holds already.
    place: Option<Place>,
}

/// A user's place in a stream's queue.
#[derive(Clone)]
pub struct Place {
    user: u64,
    _permit: Arc<OwnedSemaphorePermit>,
}

impl Stream {
    /// Replays the log, brings it in line with the store, and starts the thread.
    pub fn start(app: &Arc<App>, stored: StoredStream) -> Result<Arc<Stream>, RunError> {
        let StoredStream { number, name, settings, seal } = stored;
        let (folder, timing) = (app.folder.stream(number)?, settings.timing());
        let live = match &app.crew {
            Some(crew) => crew.open(number, timing, seal, now())?,
            None => LiveStream::open(&folder, &app.folder.uploads(), timing, seal, now())?,
        };
        let ((queue, jobs), capacity) = (mpsc::channel(), app.settings.streams.queue.get().into());
        let report = Report {
            status: live.status(),
            fault: None,
            stopped: HashMap::new(),
            columns: Vec::new(),
        };
        let stream = Arc::new(Stream {
            number,
            name,
            opened: now(),
            settings: settings.into(),
            report: report.into(),
            backlog: Backlog::default(),
            heard: Mutex::default(),
            queue,
            places: Mutex::default(),
            capacity,
            thread: Mutex::default(),
        });
        let worker = Worker::new(app.clone(), stream.clone(), live)?;
        let builder = std::thread::Builder::new().name(format!("stream {number}"));
        let thread = builder.stack_size(STACK_BYTES).spawn(move || worker.run(&jobs));
        *lock(&stream.thread) = Some(thread.map_err(RunError::io("start a stream's thread"))?);
        Ok(stream)
    }

    /// Finishes what is queued, and writes a checkpoint.
    pub fn stop(&self) -> Result<(), RunError> {
        let _ = self.queue.send(Job::Stop);
        let thread = lock(&self.thread).take();
        thread.map_or(Ok(Ok(())), JoinHandle::join).unwrap_or_else(|_| {
            Err(RunError::io("shut down")(std::io::Error::other(self.ended().error)))
        })
    }

    pub fn settings(&self) -> MutexGuard<'_, StreamSettings> {
        lock(&self.settings)
    }

    pub fn status(&self) -> Status {
        lock(&self.report).status
    }

    pub fn form(&self) -> Option<Form> {
        self.status().form
    }

    /// The fields that its events have had lately.
    pub fn columns(&self) -> Vec<String> {
        lock(&self.report).columns.clone()
    }

    pub fn why_stopped(&self, subscription: u64) -> Option<String> {
        lock(&self.report).stopped.get(&subscription).cloned()
    }

    /// A live clock waits for a feed that says how far it has got. With `None` it has ended.
    pub fn vouch(&self, feed: u64, until: Option<Time>) {
        let mut heard = lock(&self.heard);
        if let Some(until) = until.map(|it| heard.get(&feed).map_or(it, |&before| before.max(it))) {
            heard.insert(feed, until);
        } else {
            heard.remove(&feed);
        }
    }

    /// Taken before a large body is read, so that the queue bounds the memory that bodies take too.
    pub async fn place(&self, user: u64) -> Answer<Place> {
        let new = || Arc::new(Semaphore::new(self.capacity));
        let places = lock(&self.places).entry(user).or_insert_with(new).clone();
        match tokio::time::timeout(PATIENCE, places.acquire_owned()).await {
            Ok(Ok(permit)) => Ok(Place { user, _permit: permit.into() }),
            _ => Err(Refusal::unavailable(format!(
                "the stream is busy with {} other requests of yours; send this again shortly",
                self.capacity
            ))),
        }
    }

    /// Returns once the work is on disk, and on a recorded stream its matches too.
    pub async fn commit(&self, work: Work, place: Place) -> Answer<Receipt> {
        self.commit_all([work], place).await.remove(0)
    }

    /// The same for several pieces, with no seal between them.
    pub async fn commit_all(
        &self,
        work: impl IntoIterator<Item = Work>,
        place: Place,
    ) -> Vec<Answer<Receipt>> {
        let answers = join_all(self.enqueue(work, Some(place))).await;
        answers.into_iter().map(|it| it.map_err(|_| self.ended())?).collect()
    }

    /// Tells the stream of a change that is stored already, and blocks until it holds. If this
    /// fails, the stream makes the change by itself as soon as it can.
    pub fn apply(&self, change: Work) -> Answer<()> {
        self.enqueue([change], None).remove(0).blocking_recv().map_err(|_| self.ended())?.map(drop)
    }

    /// After the store has reported a failure to make a change, which it may have made after all.
    pub fn doubt(&self) {
        let _ = self.queue.send(Job::Reconcile);
    }

    pub async fn vehicles(&self, place: Place) -> Answer<Vec<Event>> {
        let (reply, answer) = oneshot::channel();
        let _ = self.queue.send(Job::Vehicles(reply, place));
        answer.await.map_err(|_| self.ended())?
    }

    /// If the thread has ended the job is dropped, which its receiver notices.
    fn enqueue(
        &self,
        work: impl IntoIterator<Item = Work>,
        place: Option<Place>,
    ) -> Vec<oneshot::Receiver<Answer<Receipt>>> {
        let ticketed = work.into_iter().map(|work| {
            let (reply, answer) = oneshot::channel();
            ((work, Ticket { reply, place: place.clone() }), answer)
        });
        let (work, answers) = ticketed.unzip();
        let _ = self.queue.send(Job::Commit(work));
        answers
    }

    fn ended(&self) -> Refusal {
        Refusal::unavailable(format!("the thread of `{}` has ended; restart the server", self.name))
    }
}
