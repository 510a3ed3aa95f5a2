//! Who asks, and what they may do. A handler reaches the server only through its caller.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use wayside_model::suggest::quote;

use super::blocking;
use crate::accounts::{Account, Member, token_hash};
use crate::app::App;
use crate::lock;
use crate::refusal::{Answer, Refusal};
use crate::store::{Role, User};
use crate::stream::Stream;

#[derive(Clone)]
pub struct Caller {
    pub app: Arc<App>,
    pub user: Arc<User>,
    pub account: Arc<Account>,
}

impl FromRequestParts<Arc<App>> for Caller {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Answer<Caller> {
        let header = parts.headers.get(header::AUTHORIZATION);
        let words = header.and_then(|it| it.to_str().ok()?.split_once(' '));
        let Some((_, token)) = words.filter(|it| it.0.eq_ignore_ascii_case("bearer")) else {
            let error = "this needs the header `Authorization: Bearer TOKEN`";
            return Err(Refusal::new(StatusCode::UNAUTHORIZED, error));
        };
        let caller = Caller::with_token_hash(app, &token_hash(token.trim()))?;
        caller.account.admit_request()?;
        Ok(caller)
    }
}

impl Caller {
    fn with_token_hash(app: &Arc<App>, hash: &str) -> Answer<Caller> {
        let unknown = || Refusal::new(StatusCode::UNAUTHORIZED, "no user has this token");
        let Member { user, account } = app.accounts.with_token_hash(hash).ok_or_else(unknown)?;
        Ok(Caller { app: app.clone(), user, account })
    }

    /// With the rights that the token has by now.
    pub fn renewed(&self) -> Answer<Caller> {
        Caller::with_token_hash(&self.app, &self.user.token_hash)
    }

    pub fn need(&self, role: Role) -> Answer<()> {
        if self.user.rights.has(role) {
            return Ok(());
        }
        Err(Refusal::forbidden(format!("this needs the role `{role:?}`").to_lowercase()))
    }

    pub fn visible_stream(&self, name: &str) -> Answer<Arc<Stream>> {
        let stream = self.app.stream(name).filter(|_| self.user.rights.sees(name));
        stream.ok_or_else(|| Refusal::missing("stream", name))
    }

    pub fn stream(&self, name: &str, role: Role) -> Answer<Arc<Stream>> {
        self.need(role)?;
        let stream = self.visible_stream(name)?;
        if !self.user.rights.reaches(name) {
            return Err(Refusal::forbidden(format!("{} is not among your streams", quote(name))));
        }
        Ok(stream)
    }

    /// Runs `work` on one of the caller's share of the threads that may block.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Caller) -> Answer<T> + Send + 'static,
    ) -> Answer<T> {
        let (caller, thread) = (self.clone(), self.account.threads.clone().acquire_owned().await);
        blocking(move || {
            let _thread = thread;
            work(&caller)
        })
        .await
    }

    /// Runs `work` under the caller's lock on changes, during which their rights stay as they are.
    pub async fn change<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Caller) -> Answer<T> + Send + 'static,
    ) -> Answer<T> {
        // Waiting here takes no thread, so the user's reads go on meanwhile.
        let turn = self.account.turns.clone().lock_owned().await;
        self.run(move |caller| {
            let (_turn, _changes) = (turn, lock(&caller.account.changes));
            work(&caller.renewed()?)
        })
        .await
    }

    /// Runs `work` under the lock on administration.
    pub async fn administer<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Arc<App>) -> Answer<T> + Send + 'static,
    ) -> Answer<T> {
        self.need(Role::Administer)?;
        self.run(|Caller { app, .. }| {
            let _administration = lock(&app.administration);
            work(app)
        })
        .await
    }
}
