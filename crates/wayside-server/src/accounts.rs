//! Who a token belongs to, and what the server keeps in memory for each user.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use wayside_runtime::RunError;

use crate::refusal::{Answer, Refusal};
use crate::settings::{Limits, Settings};
use crate::store::User;
use crate::{hex, lock, sha256};

/// The first administrator, who has every role and cannot be removed.
pub const ADMIN: &str = "admin";

const THREADS: usize = 8;

/// What outlasts a change of a user's token or rights.
pub struct Account {
    pub limits: Limits,
    /// Held while the user's rights, subscriptions or uploads change, so that limits hold and the
    /// streams learn of changes in the order in which they were stored.
    pub changes: Mutex<()>,
    /// Wakes those who follow the user's event base.
    pub news: watch::Sender<()>,
    /// Puts the user's requests in line for what they may do only one at a time.
    pub turns: Arc<tokio::sync::Mutex<()>>,
    /// So that one user's slow queries cannot take the threads that all share.
    pub threads: Arc<Semaphore>,
    backtests: Arc<Semaphore>,
    followers: Arc<Semaphore>,
    /// When the requests so far would have ended at the allowed rate.
    paid_until: Mutex<Instant>,
}

impl Account {
    fn new(limits: Limits) -> Account {
        Account {
            limits,
            changes: Mutex::default(),
            news: watch::Sender::new(()),
            turns: Arc::default(),
            threads: Arc::new(Semaphore::new(THREADS)),
            backtests: Arc::new(Semaphore::new(1)),
            followers: Arc::new(Semaphore::new(limits.followers.into())),
            paid_until: Mutex::new(Instant::now()),
        }
    }

    /// Runs `work` on one of the user's share of the threads that may block.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Answer<T> + Send + 'static,
    ) -> Answer<T> {
        let thread = self.threads.clone().acquire_owned().await;
        let done = tokio::task::spawn_blocking(move || (work(), thread).0).await;
        done.unwrap_or_else(|_| Err(Refusal::unavailable("the server failed; see its log")))
    }

    /// A second's worth of requests may come at once.
    pub fn admit_request(&self) -> Answer<()> {
        let (rate, second) = (self.limits.requests_per_second, Duration::from_secs(1));
        let (mut paid_until, now) = (lock(&self.paid_until), Instant::now());
        let until = now.max(*paid_until) + second / rate.get();
        if until > now + second {
            return Err(too_many(&format!("your limit `requests_per_second` is {rate}")));
        }
        *paid_until = until;
        Ok(())
    }

    pub fn admit_backtest(&self) -> Answer<OwnedSemaphorePermit> {
        let permit = self.backtests.clone().try_acquire_owned();
        permit.map_err(|_| too_many("your last backtest is still running"))
    }

    pub fn admit_follower(&self) -> Answer<OwnedSemaphorePermit> {
        let permit = self.followers.clone().try_acquire_owned();
        permit
            .map_err(|_| too_many(&format!("your limit `followers` is {}", self.limits.followers)))
    }
}

fn too_many(why: &str) -> Refusal {
    Refusal::new(StatusCode::TOO_MANY_REQUESTS, format!("too many requests: {why}"))
}

#[derive(Clone)]
pub struct Member {
    pub user: Arc<User>,
    pub account: Arc<Account>,
}

#[derive(Default)]
pub struct Accounts(Mutex<Directory>);

#[derive(Default)]
struct Directory {
    by_number: HashMap<u64, Member>,
    by_token_hash: HashMap<String, u64>,
}

impl Accounts {
    /// Adds a user, or takes on their new rights and token.
    pub fn put(&self, user: User, settings: &Settings) -> Member {
        let mut directory = lock(&self.0);
        let known = directory.remove(user.number);
        let account = known.unwrap_or_else(|| Arc::new(Account::new(settings.limits(&user.name))));
        directory.by_token_hash.insert(user.token_hash.clone(), user.number);
        let member = Member { user: Arc::new(user), account };
        directory.by_number.insert(member.user.number, member.clone());
        member
    }

    pub fn remove(&self, number: u64) {
        lock(&self.0).remove(number);
    }

    pub fn with_number(&self, number: u64) -> Option<Member> {
        lock(&self.0).by_number.get(&number).cloned()
    }

    pub fn with_token_hash(&self, hash: &str) -> Option<Member> {
        let directory = lock(&self.0);
        directory.by_number.get(directory.by_token_hash.get(hash)?).cloned()
    }

    pub fn named(&self, name: &str) -> Option<Member> {
        lock(&self.0).by_number.values().find(|it| it.user.name == name).cloned()
    }

    pub fn all(&self) -> Vec<Member> {
        let mut all = Vec::from_iter(lock(&self.0).by_number.values().cloned());
        all.sort_by(|a, b| a.user.name.cmp(&b.user.name));
        all
    }
}

impl Directory {
    fn remove(&mut self, number: u64) -> Option<Arc<Account>> {
        let Member { user, account } = self.by_number.remove(&number)?;
        self.by_token_hash.remove(&user.token_hash);
        // Followers then look again at whether their token holds.
        account.news.send_replace(());
        Some(account)
    }
}

pub fn new_token() -> Result<String, RunError> {
    let mut bytes = [0; 32];
    let filled = getrandom::fill(&mut bytes).map_err(|it| std::io::Error::other(it.to_string()));
    filled.map_err(RunError::io("make a token"))?;
    Ok(format!("ws_{}", hex(&bytes)))
}

/// Tokens are long and random, so a fast hash with no salt is enough.
pub fn token_hash(token: &str) -> String {
    sha256(token.as_bytes())
}
