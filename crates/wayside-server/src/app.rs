//! What all requests and all streams share.

use std::collections::BTreeMap;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use tokio::sync::watch;
use wayside_runtime::RunError;
use wayside_runtime::cluster::Crew;

use crate::accounts::{ADMIN, Accounts, new_token, token_hash};
use crate::edge::Edge;
use crate::feeds::Feeds;
use crate::folder::DataFolder;
use crate::lock;
use crate::metrics::Metrics;
use crate::outlets::Outlets;
use crate::settings::Settings;
use crate::store::{Rights, Store, StoredStream};
use crate::stream::Stream;

pub struct App {
    pub settings: Arc<Settings>,
    /// Runs the streams' nets, if this is process 0 of a cluster.
    pub crew: Option<Arc<Crew>>,
    pub store: Store,
    pub folder: DataFolder,
    pub accounts: Accounts,
    pub metrics: Metrics,
    pub feeds: Feeds,
    pub outlets: Outlets,
    pub edge: Edge,
    /// Held while a user or a stream is made or changed. It is taken before any account's lock.
    pub administration: Mutex<()>,
    pub backing_up: Arc<tokio::sync::Mutex<()>>,
    pub is_stopping: watch::Sender<bool>,
    last_subscription: AtomicU64,
    streams: Mutex<BTreeMap<String, Arc<Stream>>>,
}

impl App {
    /// Returns once every stream has replayed its log.
    pub fn open(
        folder: DataFolder,
        settings: Arc<Settings>,
        crew: Option<Arc<Crew>>,
    ) -> Result<Arc<App>, RunError> {
        let store = folder.store(settings.remote()?)?;
        let app = Arc::new(App {
            last_subscription: store.last_subscription_number()?.into(),
            settings,
            crew,
            store,
            folder,
            accounts: Accounts::default(),
            metrics: Metrics::new(),
            feeds: Feeds::default(),
            outlets: Outlets::default(),
            edge: Edge::default(),
            administration: Mutex::default(),
            backing_up: Arc::default(),
            is_stopping: watch::Sender::new(false),
            streams: Mutex::default(),
        });
        for user in app.store.users()? {
            app.accounts.put(user, &app.settings);
        }
        for stored in app.store.streams()? {
            let stream = stored.name.clone();
            app.start_stream(stored).inspect_err(|_| tracing::error!(stream, "cannot open it"))?;
        }
        // Only now, since a replay may read the uploads of a user who has gone.
        app.folder.sweep_uploads(None, &app.store.needed_files(None)?);
        Ok(app)
    }

    /// Gives the first administrator the token `given`, or else a new one if they have none, which
    /// is returned.
    pub fn appoint_admin(&self, given: Option<&str>) -> Result<Option<String>, RunError> {
        let is_needed = given.is_none() && self.accounts.named(ADMIN).is_none();
        let made = is_needed.then(new_token).transpose()?;
        if let Some(token) = given.or(made.as_deref()) {
            let admin = self.store.put_user(ADMIN, &Rights::all(), &token_hash(token))?;
            self.accounts.put(admin, &self.settings);
        }
        Ok(made)
    }

    /// Rules are compiled under their number, so one that is refused leaves a gap.
    pub fn new_subscription_number(&self) -> u64 {
        self.last_subscription.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub fn start_stream(self: &Arc<App>, stored: StoredStream) -> Result<Arc<Stream>, RunError> {
        let stream = Stream::start(self, stored)?;
        lock(&self.streams).insert(stream.name.clone(), stream.clone());
        Ok(stream)
    }

    pub fn stream(&self, name: &str) -> Option<Arc<Stream>> {
        lock(&self.streams).get(name).cloned()
    }

    pub fn streams(&self) -> Vec<Arc<Stream>> {
        lock(&self.streams).values().cloned().collect()
    }

    /// Resolves once the server has begun to shut down.
    pub async fn stopping(&self) {
        let _ = self.is_stopping.subscribe().wait_for(|it| *it).await;
    }
}
