//! Changes to subscriptions. All of these block, and need the owner's lock on changes.
//!
//! Invariant: the store learns of a change before the stream does. Whatever happens in between, the
//! stream can be brought in line with the store.

use tracing::info;
use wayside_lang::diagnostic::Diagnostic;
use wayside_lang::program::Expectation;
use wayside_model::suggest::{list, quote};
use wayside_runtime::live::{self, Budget, Compiled, Form, Status, Subscription, Work};

use crate::app::App;
use crate::courtesy::courteously;
use crate::refusal::{Answer, Refusal, Remark};
use crate::settings::Limits;
use crate::store::{StoredSubscription, Version, Wanted};
use crate::stream::{Clock, Stream};
use crate::times::now;

/// With its owner's budget.
pub fn compile_for(
    app: &App,
    owner: u64,
    draft: Subscription,
    form: Option<Form>,
) -> Answer<Compiled> {
    let source = draft.source.clone();
    let compiled = draft.compile(&app.folder.uploads(), form);
    let mut compiled = compiled.map_err(|it| Refusal::of_rules(&it, &source))?;
    compiled.budget = budget(app, owner);
    Ok(compiled)
}

pub fn budget(app: &App, owner: u64) -> Budget {
    let limits = app.accounts.with_number(owner).map(|it| it.account.limits).unwrap_or_default();
    let Limits { work_per_second, matches_per_second, state_bytes, .. } = limits;
    Budget { account: owner, work_per_second, matches_per_second, state_bytes }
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
    compile_for(app, owner, Subscription { number, version, source: source.into(), uploads }, form)
}

pub fn warnings(compiled: &Compiled, stream: &Stream, source: &str) -> Vec<Remark> {
    Remark::list(&doubts(compiled, stream), source)
}

/// The compiler's warnings, and one for each column that no event has had lately.
pub fn doubts(compiled: &Compiled, stream: &Stream) -> Vec<Diagnostic> {
    let (mut all, columns) = (compiled.warnings().to_vec(), stream.columns());
    for (expectation, span) in &compiled.program().expectations {
        if let Expectation::Field(name) = expectation
            && !columns.is_empty()
            && !columns.iter().any(|it| it == name.as_str())
        {
            let message = format!("no event of this stream has had {} lately", quote(name));
            let known = format!("they have {}", list(columns.iter().map(String::as_str)));
            all.push(Diagnostic::warning(*span, message).help(known));
        }
    }
    all
}

/// Refuses what would hold up the stream's other rules, as what a live stream would stop at once does.
fn audition(app: &App, stream: &Stream, compiled: &Compiled) -> Answer<()> {
    if let Some(crew) = &app.crew {
        // One shard's budget says nothing of what a cluster can take.
        return crew.check_uploads(compiled).map_err(|it| Refusal::unavailable(it.to_string()));
    }
    if stream.settings().clock == Clock::Recorded || !compiled.relates_agents() {
        return Ok(());
    }
    // After the seal, there may be only the few events of the trackers that are ahead.
    let Status { seal, newest, .. } = stream.status();
    let folder = app.folder.stream(stream.number)?;
    match courteously(|| live::audition(&folder, compiled, seal.min(newest)))? {
        Some(why) => Err(Refusal::not_understood(format!("on the stream's latest events, {why}"))),
        None => Ok(()),
    }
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
    let (is_new, warnings) = (old.is_none(), warnings(&compiled, stream, &source));
    let text = Version { made: now(), source, uploads: compiled.uploads().into() };

    // An edit is how one that was stopped gets mended, so that runs again.
    let is_paused = old.as_ref().is_some_and(|it| it.is_paused && it.stopped.is_none());
    let old_rules = old.as_ref().map_or(0, |it| it.rules);
    let previous = app.store.version(owner, number, version - 1)?;
    let is_same = previous.is_some_and(|it| it.source == text.source && it.uploads == text.uploads);
    if let Some(subscription) = old.filter(|_| is_same) {
        return Ok(Put { subscription, is_new, warnings });
    }
    let rules = compiled.rules() as u64;
    if rules > old_rules {
        Refusal::check_quota("rules", all_rules - old_rules + rules, limits.rules)?;
    }
    if !is_paused {
        audition(app, stream, &compiled)?;
    }
    let subscription = StoredSubscription {
        number,
        owner,
        stream: stream.name.clone(),
        name: name.into(),
        is_paused,
        stopped: None,
        version,
        rules,
    };
    app.store.put_subscription(&subscription, &text).inspect_err(|_| stream.doubt())?;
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
    let compiled = compile_for(
        app,
        it.owner,
        Subscription { number, version, source, uploads },
        stream.form(),
    )?;
    audition(app, stream, &compiled)?;
    app.store.want_subscription(number, Wanted::Active).inspect_err(|_| stream.doubt())?;
    (it.is_paused, it.stopped) = (false, None);
    info!(stream = stream.name, subscription = number, "activated a subscription");
    stream.apply(Work::Put(compiled))
}

/// Pauses or removes it.
pub fn withdraw(app: &App, it: &mut StoredSubscription, wanted: Wanted) -> Answer<()> {
    let stream = app.stream(&it.stream);
    let stored = app.store.want_subscription(it.number, wanted);
    stored.inspect_err(|_| stream.iter().for_each(|it| it.doubt()))?;
    (it.is_paused, it.stopped) = (true, None);
    info!(stream = it.stream, subscription = it.number, ?wanted, "withdrew a subscription");
    stream.map_or(Ok(()), |stream| stream.apply(Work::Remove(it.number)))
}
