//! Sends matches on to their owner's receivers.
//!
//! An outlet is a cursor in an event base, with a task of its own, so a slow receiver holds up no
//! other. The stored cursor trails the task's, so a crash repeats matches and loses none.

mod courier;
mod receiver;
mod settings;
mod signature;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;
use tokio::task::{JoinHandle, spawn_blocking};
use tracing::error;
use utoipa::ToSchema;
use wayside_runtime::RunError;

use self::courier::Courier;
pub use self::receiver::Receiver;
pub use self::settings::OutletSettings;
pub use self::signature::Secrets;
use crate::accounts::Member;
use crate::app::App;
use crate::refusal::Answer;
use crate::store::outlets::{Progress, StoredOutlet};
use crate::times::{date_text, now};
use crate::{lock, outbound};

/// All cursors that have moved are stored so often, with one sync.
const SAVING: Duration = Duration::from_secs(1);
/// How long deliveries that are under way may take once the server has answered its last request.
const GRACE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Outlets {
    /// Held while any is stored, so that an older cursor cannot be written over a newer.
    changes: Mutex<()>,
    by_owner: Mutex<BTreeMap<u64, BTreeMap<String, Arc<Outlet>>>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Orders {
    pub settings: OutletSettings,
    /// A webhook has them.
    pub secrets: Option<Secrets>,
}

/// A change makes a new one in its place.
pub struct Outlet {
    pub number: u64,
    pub name: String,
    pub orders: Orders,
    owner: Member,
    status: Mutex<Status>,
    saved: Mutex<Progress>,
    task: Mutex<Option<JoinHandle<()>>>,
}

#[derive(Clone, Default)]
pub struct Status {
    pub progress: Progress,
    /// In a row, up to now.
    pub failures: u32,
    pub fault: Option<Fault>,
    pub next_try: Option<String>,
}

#[derive(Clone, Serialize, ToSchema)]
pub struct Fault {
    error: String,
    time: String,
    /// Of the first match that it concerned.
    cursor: u64,
}

impl Fault {
    fn new(error: String, cursor: u64) -> Fault {
        Fault { error, time: date_text(now()), cursor }
    }
}

impl Outlet {
    pub fn status(&self) -> Status {
        lock(&self.status).clone()
    }

    fn labels(&self) -> Vec<(&'static str, String)> {
        vec![("user", self.owner.user.name.clone()), ("outlet", self.name.clone())]
    }

    fn launch(self: &Arc<Outlet>, app: &Arc<App>) {
        if lock(&self.status).progress.is_paused {
            return;
        }
        match Courier::new(app, self) {
            Ok(courier) => *lock(&self.task) = Some(tokio::spawn(courier.run())),
            Err(why) => {
                error!(outlet = self.number, why, "cannot start an outlet");
                let mut status = lock(&self.status);
                let fault = Fault::new(why, status.progress.cursor + 1);
                (status.failures, status.fault) = (1, Some(fault));
            }
        }
    }

    /// Its cursor moves no more once this returns.
    fn halt(&self) {
        let task = lock(&self.task).take();
        if let Some(task) = task {
            task.abort();
            let _ = Handle::current().block_on(task);
        }
    }

    fn end(&self, app: &App) {
        self.halt();
        app.metrics.delivered.remove(&self.labels());
        app.metrics.delivery_failures.remove(&self.labels());
        app.metrics.undelivered.remove(&self.labels());
    }
}

impl Outlets {
    /// By name.
    pub fn of(&self, owner: u64) -> Vec<Arc<Outlet>> {
        lock(&self.by_owner).get(&owner).into_iter().flat_map(BTreeMap::values).cloned().collect()
    }

    pub fn named(&self, owner: u64, name: &str) -> Option<Arc<Outlet>> {
        lock(&self.by_owner).get(&owner)?.get(name).cloned()
    }

    fn all(&self) -> Vec<Arc<Outlet>> {
        lock(&self.by_owner).values().flat_map(BTreeMap::values).cloned().collect()
    }
}

fn install(app: &Arc<App>, owner: Member, it: StoredOutlet, fault: Option<Fault>) -> Arc<Outlet> {
    let StoredOutlet { number, name, orders, progress, .. } = it;
    let (saved, task) = (progress.clone().into(), Mutex::default());
    let status = Status { progress, fault, ..Status::default() }.into();
    let outlet = Arc::new(Outlet { number, name, orders, owner, status, saved, task });
    outlet.launch(app);
    let mut by_owner = lock(&app.outlets.by_owner);
    by_owner
        .entry(outlet.owner.user.number)
        .or_default()
        .insert(outlet.name.clone(), outlet.clone());
    outlet
}

/// Makes an outlet, or restarts one with new orders and with its progress as `alter` leaves it.
/// Like [`remove`] and [`end_all_of`], it blocks, and needs the owner's lock on changes.
pub fn put(
    app: &Arc<App>,
    owner: Member,
    name: &str,
    orders: Orders,
    alter: impl FnOnce(&mut Progress),
) -> Answer<Arc<Outlet>> {
    let _changes = lock(&app.outlets.changes);
    let old = app.outlets.named(owner.user.number, name);
    old.iter().for_each(|it| it.halt());
    let Status { mut progress, fault, .. } = old.as_ref().map(|it| it.status()).unwrap_or_default();
    alter(&mut progress);
    let stored = app.store.put_outlet(owner.user.number, name, orders, progress);
    let stored = stored.inspect_err(|_| old.iter().for_each(|it| it.launch(app)))?;
    Ok(install(app, owner, stored, fault))
}

pub fn remove(app: &App, outlet: &Outlet) -> Answer<()> {
    let _changes = lock(&app.outlets.changes);
    app.store.remove_outlet(outlet.number)?;
    outlet.end(app);
    let mut by_owner = lock(&app.outlets.by_owner);
    by_owner.get_mut(&outlet.owner.user.number).and_then(|own| own.remove(&outlet.name));
    Ok(())
}

/// For a user who has been removed from the store.
pub fn end_all_of(app: &App, owner: u64) {
    let _changes = lock(&app.outlets.changes);
    let own = lock(&app.outlets.by_owner).remove(&owner);
    own.iter().flat_map(BTreeMap::values).for_each(|it| it.end(app));
}

fn save(app: &App) -> Result<(), RunError> {
    let _changes = lock(&app.outlets.changes);
    let (mut moved, outlets) = (Vec::new(), app.outlets.all());
    for own in outlets.chunk_by(|a, b| a.owner.user.number == b.owner.user.number) {
        let last = app.store.last_cursor(own[0].owner.user.number)?;
        for outlet in own {
            let progress = outlet.status().progress;
            let behind = last.saturating_sub(progress.cursor);
            app.metrics.undelivered.get_or_create(&outlet.labels()).set(behind as i64);
            if progress != *lock(&outlet.saved) {
                moved.push((outlet, progress));
            }
        }
    }
    if !moved.is_empty() {
        app.store.advance_outlets(moved.iter().map(|(it, progress)| (it.number, progress)))?;
    }
    moved.into_iter().for_each(|(outlet, progress)| *lock(&outlet.saved) = progress);
    Ok(())
}

async fn save_aside(app: &Arc<App>) {
    let app = app.clone();
    if let Ok(Err(error)) = spawn_blocking(move || save(&app)).await {
        error!(%error, "cannot store how far the outlets are");
    }
}

/// Called once, within the runtime, where it may block.
pub fn start(app: &Arc<App>) -> Result<(), RunError> {
    if app.settings.outbound.ca_file.is_some() {
        outbound::client(app).map_err(RunError::NotUnderstood)?;
    }
    for stored in app.store.outlets()? {
        if let Some(owner) = app.accounts.with_number(stored.owner) {
            install(app, owner, stored, None);
        }
    }
    let app = app.clone();
    tokio::spawn(async move {
        while tokio::time::timeout(SAVING, app.stopping()).await.is_err() {
            save_aside(&app).await;
        }
    });
    Ok(())
}

/// Called once the server is stopping, so that the next start repeats nothing.
pub async fn stop(app: &Arc<App>) {
    let tasks = app.outlets.all().into_iter().filter_map(|it| lock(&it.task).take());
    let _ = tokio::time::timeout(GRACE, futures_util::future::join_all(tasks)).await;
    save_aside(app).await;
}
