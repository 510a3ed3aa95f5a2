//! Changes to subscriptions. All of these block, and need the owner's lock on changes.
//!
//! Invariant: the store learns of a change before the stream does. Whatever happens in between, the
//! stream can be brought in line with the store.

use tracing::info;
use wayside_runtime::live::{Compiled, Form, Subscription, Work};

use crate::app::App;
use crate::refusal::{Answer, Refusal, Remark};
use crate::settings::Limits;
use crate::store::{StoredSubscription, Version, Wanted};
use crate::stream::Stream;
use crate::times::now;

pub fn compile(app: &App, draft: Subscription, form: Option<Form>) -> Answer<Compiled> {
    let source = draft.source.clone();
    draft.compile(&app.folder.uploads(), form).map_err(|it| Refusal::of_rules(&it, &source))
}

/// Compiles `source` against what its owner's uploads hold now.
pub fn compile_new(
    app: &App,
    owner: u64,
    (number, version): (u64, u32),
    source: &str,
    form: Option<Form>,
) -> Answer<Compiled> {
    let uploads = app.store.uploads(owner)?.into_iter().map(|it| (it.name, it.file)).collect();
    compile(app, Subscription { number, version, source: source.into(), uploads }, form)
}

pub struct Put {
    pub subscription: StoredSubscription,
    pub is_new: bool,
    pub warnings: Vec<Remark>,
}

/// The same text over the same uploads makes no new version, and so loses no state.
pub fn put(
    app: &App,
    owner: u64,
    limits: &Limits,
    stream: &Stream,
    name: &str,
    source: String,
) -> Answer<Put> {
    let old = app.store.subscription(owner, stream.number, name)?;
    let (subscriptions, all_rules) = app.store.usage(owner)?;
    let (number, version) = match &old {
        Some(old) => (old.number, old.version + 1),
        None => {
            Refusal::check_quota("subscriptions", subscriptions + 1, limits.subscriptions)?;
            (app.new_subscription_number(), 1)
        }
    };
    let compiled = compile_new(app, owner, (number, version), &source, stream.form())?;
    let (is_new, warnings) = (old.is_none(), Remark::list(compiled.warnings(), &source));
    let text = Version { made: now(), source, uploads: compiled.uploads().into() };

    let (is_paused, old_rules) = old.as_ref().map_or((false, 0), |it| (it.is_paused, it.rules));
    let previous = app.store.version(owner, number, version - 1)?;
    let is_same = previous.is_some_and(|it| it.source == text.source && it.uploads == text.uploads);
    if let Some(subscription) = old.filter(|_| is_same) {
        return Ok(Put { subscription, is_new, warnings });
    }
    let rules = compiled.rules() as u64;
    if rules > old_rules {
        Refusal::check_quota("rules", all_rules - old_rules + rules, limits.rules)?;
    }
    let subscription = StoredSubscription {
        number,
        owner,
        stream: stream.name.clone(),
        name: name.into(),
        is_paused,
        version,
        rules,
    };
    app.store.put_subscription(&subscription, &text)?;
    info!(stream = stream.name, subscription = number, version, "stored a subscription");
    if !is_paused {
        stream.apply(Work::Put(compiled))?;
    }
    Ok(Put { subscription, is_new, warnings })
}

/// It starts afresh, with the uploads that its version was made with.
pub fn activate(app: &App, stream: &Stream, it: &mut StoredSubscription) -> Answer<()> {
    let (number, version) = (it.number, it.version);
    if !it.is_paused {
        return Ok(());
    }
    let text = app.store.version(it.owner, number, version)?;
    let Version { source, uploads, .. } = text.ok_or(Refusal::missing("subscription", &it.name))?;
    let compiled = compile(app, Subscription { number, version, source, uploads }, stream.form())?;
    app.store.want_subscription(number, Wanted::Active)?;
    it.is_paused = false;
    info!(stream = stream.name, subscription = number, "activated a subscription");
    stream.apply(Work::Put(compiled))
}

/// Pauses or removes it.
pub fn withdraw(app: &App, it: &mut StoredSubscription, wanted: Wanted) -> Answer<()> {
    app.store.want_subscription(it.number, wanted)?;
    it.is_paused = true;
    info!(stream = it.stream, subscription = it.number, ?wanted, "withdrew a subscription");
    app.stream(&it.stream).map_or(Ok(()), |stream| stream.apply(Work::Remove(it.number)))
}
