//! The task of one outlet.
//!
//! Invariant: the cursor passes a match only once the receiver has acknowledged it, the filter has
//! left it out, or it is counted as missed or skipped.

use std::sync::Arc;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use reqwest::StatusCode;
use tracing::{info, warn};

use super::receiver::Receiver;
use super::{Fault, Outlet};
use crate::app::App;
use crate::lock;
use crate::outbound::{Failure, date_in, pause_after};
use crate::store::StoredMatch;

const PAGE: usize = 500;
/// A batch has more only if it is one match.
const BATCH_BYTES: usize = 1 << 20;
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub struct Courier {
    app: Arc<App>,
    outlet: Arc<Outlet>,
    receiver: Receiver,
    /// Names the event base among all servers'.
    base: String,
    batch: usize,
    /// The last cursor of a batch that failed, and how many to send at once until that is passed.
    /// So a batch that is tried again is the same, and one that is rejected is halved.
    narrowed: (u64, usize),
    /// The cursor of the match that was last rejected alone, and how often.
    rejected: (u64, u32),
    delivered: Counter,
    failures: Counter,
}

/// Whether the receiver objects to the content, and so might take what comes after it.
fn is_rejection(failure: &Failure) -> bool {
    failure.status.is_some_and(|it| [400, 413, 422].contains(&it.as_u16()))
}

impl Courier {
    pub fn new(app: &Arc<App>, outlet: &Arc<Outlet>) -> Result<Courier, String> {
        let (settings, user) = (&outlet.orders.settings, &outlet.owner.user);
        let receiver = Receiver::open(app, &user.name, settings, outlet.orders.secrets.as_ref())?;
        let identity = app.store.identity().map_err(|why| why.to_string())?;
        Ok(Courier {
            app: app.clone(),
            outlet: outlet.clone(),
            receiver,
            base: format!("{identity} {}", user.number),
            batch: settings.batch.unwrap_or(if settings.broker.is_some() { PAGE } else { 1 }),
            narrowed: (0, 0),
            rejected: (0, 0),
            delivered: app.metrics.delivered.get_or_create(&outlet.labels()).clone(),
            failures: app.metrics.delivery_failures.get_or_create(&outlet.labels()).clone(),
        })
    }

    /// When the server stops, a delivery that is under way is finished, so as not to be repeated.
    pub async fn run(mut self) {
        let (app, mut news) = (self.app.clone(), self.outlet.owner.account.news.subscribe());
        while !*app.is_stopping.borrow() && !lock(&self.outlet.status).progress.is_paused {
            // Before reading, so that what is stored during the read wakes it again.
            news.mark_unchanged();
            match self.send_page().await {
                Ok(true) => {}
                Ok(false) => tokio::select! {
                    _ = news.changed() => {}
                    () = app.stopping() => {}
                },
                Err(failure) => {
                    drop(tokio::time::timeout(self.note(&failure), app.stopping()).await)
                }
            }
        }
    }

    /// Whether more may be waiting.
    async fn send_page(&mut self) -> Result<bool, Failure> {
        let (app, outlet, limit) = (self.app.clone(), self.outlet.clone(), self.batch.max(PAGE));
        let after = lock(&outlet.status).progress.cursor;
        let (owner, filter) = (outlet.owner.user.number, outlet.orders.settings.filter());
        let read = move || Ok(app.store.matches(owner, after, limit, &filter)?);
        let page = outlet.owner.account.run(read).await?;
        if page.missed > 0 {
            warn!(outlet = outlet.number, missed = page.missed, "matches expired undelivered");
            lock(&outlet.status).progress.miss(page.missed);
        }
        let mut rest = &page.matches[..];
        while let Some(first) = rest.first() {
            lock(&outlet.status).progress.cursor = first.cursor - 1;
            if *self.app.is_stopping.borrow() {
                return Ok(false);
            }
            rest = &rest[self.send_some(rest).await?..];
        }
        let mut status = lock(&outlet.status);
        (status.progress.cursor, status.failures, status.next_try) = (page.next, 0, None);
        Ok(page.matches.len() == limit)
    }

    /// How many of the first of `matches`, which are not none, are done with.
    async fn send_some(&mut self, matches: &[StoredMatch]) -> Result<usize, Failure> {
        let most = if matches[0].cursor <= self.narrowed.0 { self.narrowed.1 } else { self.batch };
        let mut bytes = 0;
        let fitting = matches.iter().take(most).take_while(|it| {
            bytes += it.json.len();
            bytes <= BATCH_BYTES
        });
        let count = fitting.count().max(1);
        let last = matches[count - 1].cursor;
        let Err(failure) = self.receiver.send(&self.base, &matches[..count]).await else {
            self.delivered.inc_by(count as u64);
            let mut status = lock(&self.outlet.status);
            if status.failures > 0 {
                info!(outlet = self.outlet.number, "an outlet delivers again");
            }
            (status.progress.cursor, status.failures, status.next_try) = (last, 0, None);
            return Ok(count);
        };
        self.failures.inc();
        self.narrowed = (last.max(self.narrowed.0), count);
        if !is_rejection(&failure) {
            return Err(failure);
        }
        if count > 1 {
            self.narrowed.1 = count / 2;
            return Ok(0);
        }
        self.rejected = (last, if self.rejected.0 == last { self.rejected.1 + 1 } else { 1 });
        if self.outlet.orders.settings.skip_after.is_none_or(|it| self.rejected.1 < it) {
            return Err(failure);
        }
        warn!(outlet = self.outlet.number, cursor = last, why = failure.why, "skipped a match");
        self.narrowed = (0, 0);
        let mut status = lock(&self.outlet.status);
        (status.fault, status.failures) = (Some(Fault::new(failure.in_full(), last)), 0);
        status.progress.seek(last);
        Ok(1)
    }

    /// Gives how long to wait.
    fn note(&self, failure: &Failure) -> Duration {
        let mut status = lock(&self.outlet.status);
        if status.failures == 0 {
            warn!(outlet = self.outlet.number, why = failure.why, "an outlet cannot deliver");
        }
        status.failures = status.failures.saturating_add(1);
        status.fault = Some(Fault::new(failure.in_full(), status.progress.cursor + 1));
        if failure.status == Some(StatusCode::GONE) {
            (status.progress.is_paused, status.next_try) = (true, None);
            return Duration::ZERO;
        }
        let pause = pause_after(failure, status.failures, LONGEST_PAUSE);
        status.next_try = Some(date_in(pause));
        pause
    }
}
