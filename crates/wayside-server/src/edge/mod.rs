//! Forwards matches from a server on board to another's event base, and copies rules the other way.
//!
//! Each has a task of its own, so that a long download delays no alert.

mod cloud;
mod follow;
mod forward;
pub mod wire;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Serialize;
use tokio::time::{sleep, timeout};
use tracing::{info, warn};
use utoipa::ToSchema;
use wayside_model::suggest::quote;
use wayside_runtime::RunError;

use self::cloud::Cloud;
pub use self::cloud::EdgeSettings;
use self::follow::Follower;
use self::forward::Forwarder;
use crate::accounts::Member;
use crate::app::App;
use crate::lock;
use crate::outbound::{Failure, date_in, pause_after};
use crate::times::{date_text, now};

#[derive(Default)]
pub struct Edge {
    /// The local user, and the cursor up to which the cloud has their matches.
    forwarded: Mutex<Option<(u64, u64)>>,
    pub forwarding: Mutex<Link>,
    pub following: Mutex<Link>,
}

/// How one of the edge's two tasks is doing.
#[derive(Clone, Default, Serialize, ToSchema)]
pub struct Link {
    state: LinkState,
    /// When the cloud last answered, since this server started.
    last_contact: Option<String>,
    /// How many tries in a row have failed.
    failures: u32,
    /// Why the last of those did.
    fault: Option<String>,
    next_try: Option<String>,
}

#[derive(Clone, Default, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum LinkState {
    #[default]
    Starting,
    Ok,
    Failing,
}

impl Edge {
    /// An owner, whose matches after the cursor are not in the cloud yet and must not expire.
    pub fn holds_back(&self) -> Option<(u64, u64)> {
        *lock(&self.forwarded)
    }
}

impl Link {
    fn note_contact(&mut self) {
        self.last_contact = Some(date_text(now()));
    }

    fn note_success(&mut self, task: &str) {
        if self.failures > 0 {
            info!(task, "the edge works again");
        }
        *self = Link {
            state: LinkState::Ok,
            last_contact: self.last_contact.take(),
            ..Link::default()
        };
    }

    /// Gives how long to wait.
    fn note_failure(&mut self, task: &str, failure: &Failure, longest: Duration) -> Duration {
        let fault = Some(failure.in_full());
        if fault != self.fault {
            warn!(task, why = failure.why, "the edge fails");
        }
        self.failures = self.failures.saturating_add(1);
        let pause = pause_after(failure, self.failures, longest);
        (self.state, self.fault, self.next_try) = (LinkState::Failing, fault, Some(date_in(pause)));
        pause
    }
}

/// They may be made only once the server runs.
fn local_user(app: &App, settings: &EdgeSettings) -> Result<Member, Failure> {
    let user = settings.user();
    Ok(app.accounts.named(user).ok_or_else(|| format!("there is no user {} here", quote(user)))?)
}

async fn forward(app: &Arc<App>, settings: &EdgeSettings, cloud: Cloud) {
    let mut forwarder = Forwarder::new(app, cloud, &settings.name);
    loop {
        let round = async {
            let owner = local_user(app, settings)?;
            let (number, mut news) = (owner.user.number, owner.account.news.subscribe());
            if app.edge.holds_back().is_none_or(|it| it.0 != number) {
                *lock(&app.edge.forwarded) = Some((number, 0));
                forwarder.forget_position();
            }
            if !forwarder.step(&owner).await? {
                lock(&app.edge.forwarding).note_success("forward");
                if timeout(settings.every(), news.changed()).await.is_err() {
                    forwarder.forget_position();
                }
            }
            Ok(())
        };
        if let Err(failure) = round.await {
            let pause =
                lock(&app.edge.forwarding).note_failure("forward", &failure, settings.every());
            sleep(pause).await;
        }
    }
}

async fn follow(app: &Arc<App>, settings: &EdgeSettings, cloud: Cloud) {
    let Some(stream) = &settings.follow else { return };
    let mut follower = Follower::new(app, cloud, stream);
    loop {
        let outcome = async { follower.step(&local_user(app, settings)?).await }.await;
        let pause = match outcome {
            Ok(()) => {
                lock(&app.edge.following).note_success("follow");
                settings.every()
            }
            Err(failure) => {
                lock(&app.edge.following).note_failure("follow", &failure, settings.every())
            }
        };
        sleep(pause).await;
    }
}

/// Called once, within the runtime, where it may block, and before any match expires.
pub fn start(app: &Arc<App>) -> Result<(), RunError> {
    let Some(settings) = &app.settings.edge else { return Ok(()) };
    let cloud = Cloud::new(settings, &app.settings.folder);
    let cloud = cloud.map_err(|why| RunError::NotUnderstood(format!("in `[edge]`: {why}")))?;
    if let Ok(Member { user, .. }) = local_user(app, settings) {
        *lock(&app.edge.forwarded) = Some((user.number, app.store.forwarded(user.number)?));
    }
    let app = app.clone();
    tokio::spawn(async move {
        let Some(settings) = &app.settings.edge else { return };
        let both = async {
            tokio::join!(forward(&app, settings, cloud.clone()), follow(&app, settings, cloud))
        };
        tokio::select! {
            _ = both => {}
            () = app.stopping() => {}
        }
    });
    Ok(())
}
