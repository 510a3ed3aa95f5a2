//! Keeps the local user's subscriptions on one stream a copy of those in the cloud.
//!
//! Copies are ordinary subscriptions, so they run on while the cloud is out of reach.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{ETAG, HeaderValue, IF_NONE_MATCH};
use reqwest::{Method, StatusCode};
use tracing::info;
use wayside_model::suggest::quote;

use super::cloud::{Cloud, understood};
use super::wire::{Copied, Rulebook};
use crate::accounts::Member;
use crate::app::App;
use crate::folder::upload_file;
use crate::outbound::{Failure, attempt, whole_body};
use crate::refusal::{Answer, Refusal};
use crate::routes::check_name;
use crate::store::{Role, Upload, Wanted};
use crate::stream::{Stream, StreamSettings};
use crate::{lock, sha256, subscriptions};

const DOWNLOADING: Duration = Duration::from_secs(1800);

pub struct Follower {
    app: Arc<App>,
    cloud: Cloud,
    stream: String,
    /// The last that came, with its entity tag, which spares fetching it again.
    known: Option<(Arc<Rulebook>, Option<HeaderValue>)>,
    is_copied: bool,
}

/// Makes it with the cloud's settings if it is not there.
fn local_stream(app: &Arc<App>, name: &str, book: &Rulebook) -> Answer<Arc<Stream>> {
    let _administration = lock(&app.administration);
    if let Some(stream) = app.stream(name) {
        return Ok(stream);
    }
    let odd = |why| Refusal::not_understood(format!("the cloud's settings of the stream: {why}"));
    let settings: StreamSettings =
        serde_json::from_value(book.settings.clone()).map_err(|why| odd(why.to_string()))?;
    settings.read_options().map_err(odd)?;
    info!(stream = name, "made a stream as the cloud has it");
    Ok(app.start_stream(app.store.put_stream(name, &settings)?)?)
}

fn put(app: &App, owner: &Member, stream: &Stream, it: Copied, fetched: &Contents) -> Answer<()> {
    let number = owner.user.number;
    it.uploads.keys().chain([&it.name]).try_for_each(|name| check_name(name))?;
    for (name, sha256) in it.uploads {
        let file = match fetched.get(&sha256) {
            Some(content) => app.folder.write_upload(number, &sha256, content)?,
            None => upload_file(number, &sha256),
        };
        let size = std::fs::metadata(app.folder.uploads().join(&file));
        let size = size.map_err(|why| Refusal::unavailable(format!("{}: {why}", quote(&name))))?;
        app.store.put_upload(number, &Upload { name, file, sha256, bytes: size.len() })?;
    }
    let limits = &owner.account.limits;
    let mut put = subscriptions::put(app, number, limits, stream, &it.name, it.text)?;
    subscriptions::activate(app, stream, &mut put.subscription)
}

/// By SHA-256.
type Contents = BTreeMap<String, Vec<u8>>;

impl Follower {
    pub fn new(app: &Arc<App>, cloud: Cloud, stream: &str) -> Follower {
        Follower { app: app.clone(), cloud, stream: stream.into(), known: None, is_copied: false }
    }

    pub async fn step(&mut self, owner: &Member) -> Result<(), Failure> {
        let most = owner.account.limits.body_bytes as usize;
        let mut request = self.cloud.request(Method::GET, &["streams", &self.stream, "rulebook"]);
        if let Some((_, Some(tag))) = &self.known {
            request = request.header(IF_NONE_MATCH, tag);
        }
        match attempt(request.timeout(DOWNLOADING)).await {
            Ok(reply) => {
                let tag = reply.headers().get(ETAG).cloned();
                let book = understood(&whole_body(reply, most).await?)?;
                (self.known, self.is_copied) = (Some((Arc::new(book), tag)), false);
            }
            Err(failure) if failure.status == Some(StatusCode::NOT_MODIFIED) => {}
            Err(failure) => return Err(failure),
        }
        lock(&self.app.edge.following).note_contact();
        if let Some((book, _)) = self.known.as_ref().filter(|_| !self.is_copied) {
            self.copy(owner, book.clone()).await?;
            self.is_copied = true;
        }
        Ok(())
    }

    /// A subscription that cannot be copied keeps its last version, and spares the others.
    async fn copy(&self, owner: &Member, book: Arc<Rulebook>) -> Result<(), Failure> {
        let (app, name, wanted) = (self.app.clone(), self.stream.clone(), book.clone());
        let stream = owner.account.run(move || local_stream(&app, &name, &wanted)).await?;
        let (wanted, name) = (book.clone(), stream.name.clone());
        let withdraw = self.change(owner, move |app, owner| {
            let is_paused =
                BTreeMap::from_iter(wanted.subscriptions.iter().map(|it| (&it.name, it.paused)));
            for mut it in app.store.subscriptions_of(owner.user.number)? {
                match is_paused.get(&it.name) {
                    _ if it.stream != name => {}
                    None => subscriptions::withdraw(app, &mut it, Wanted::Removed)?,
                    Some(true) if !it.is_paused => {
                        subscriptions::withdraw(app, &mut it, Wanted::Paused)?
                    }
                    Some(_) => {}
                }
            }
            Ok(())
        });
        withdraw.await?;
        let mut first_failure = None;
        for it in book.subscriptions.iter().filter(|it| !it.paused) {
            if let Err(mut failure) = self.copy_one(owner, stream.clone(), it.clone()).await {
                failure.why = format!("cannot copy {}: {}", quote(&it.name), failure.why);
                first_failure.get_or_insert(failure);
            }
        }
        let sweep = self.change(owner, |app, owner| {
            let owner = Some(owner.user.number);
            app.folder.sweep_uploads(owner, &app.store.needed_files(owner)?);
            Ok(())
        });
        sweep.await?;
        first_failure.map_or(Ok(()), Err)
    }

    async fn copy_one(
        &self,
        owner: &Member,
        stream: Arc<Stream>,
        it: Copied,
    ) -> Result<(), Failure> {
        let (mut fetched, mut room) = (Contents::new(), owner.account.limits.upload_bytes as usize);
        for hash in it.uploads.values() {
            if hash.len() != 64 || !hash.bytes().all(|it| it.is_ascii_hexdigit()) {
                return Err(format!("{} is no SHA-256", quote(hash)).into());
            }
            if self.app.folder.uploads().join(upload_file(owner.user.number, hash)).exists() {
                continue;
            }
            let request = self.cloud.request(Method::GET, &["contents", hash]);
            let content = whole_body(attempt(request.timeout(DOWNLOADING)).await?, room).await?;
            if sha256(&content) != *hash {
                return Err("an upload came damaged".to_string().into());
            }
            room -= content.len();
            fetched.insert(hash.clone(), content);
        }
        Ok(self.change(owner, move |app, owner| put(app, owner, &stream, it, &fetched)).await?)
    }

    /// Runs `work` under the owner's lock on changes, if they may subscribe to the stream.
    async fn change(
        &self,
        owner: &Member,
        work: impl FnOnce(&App, &Member) -> Answer<()> + Send + 'static,
    ) -> Answer<()> {
        let (app, stream, Member { user, account }) =
            (self.app.clone(), self.stream.clone(), owner.clone());
        let change = owner.account.run(move || {
            let _changes = lock(&account.changes);
            let owner = app.accounts.with_number(user.number);
            let owner = owner.filter(|it| it.user.rights.may(Role::Subscribe, &stream));
            let (user, stream) = (quote(&user.name), quote(&stream));
            let unfit =
                || Refusal::forbidden(format!("here, {user} may not subscribe to {stream}"));
            work(&app, &owner.ok_or_else(unfit)?)
        });
        change.await
    }
}
