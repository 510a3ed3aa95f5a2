//! A subscription's net with its counts, and why it did or did not match, over the kept events.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Instant;

use axum::Json;
use axum::extract::{Path, Query};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;
use wayside_engine::{Epoch, Options, Plan};
use wayside_lang::diagram::{Diagram, Format};
use wayside_lang::probe::{Recording, Sink};
use wayside_lang::program::Program;
use wayside_lang::why::{self, Question};
use wayside_model::time::{Duration, Time};
use wayside_model::time_text::time_to_string;
use wayside_runtime::RunError;
use wayside_runtime::live::{Budget, Compiled, Subscription, Trial, replay};

use super::caller::Caller;
use super::matches::optional_time;
use crate::refusal::{Answer, Refusal};
use crate::store::{Role, Version};
use crate::stream::Stream;
use crate::subscriptions::compile_for;

/// How much of the stream is looked at, unless the request says.
const LATELY: Duration = Duration(5 * Duration::MINUTE.0);
/// Probes do the work that the rules' shortcuts spare, so they get so many times their owner's limits.
const PROBING: u64 = 8;
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(60);
/// A picture that is opened by itself can load and run nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; sandbox";

pub fn routes() -> super::Routes {
    super::Routes::new().routes(routes!(net)).routes(routes!(why))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Drawing {
    /// `svg`, which is the default, `text`, `dot` or `pnml`.
    #[param(value_type = Option<String>)]
    format: Option<Format>,
    /// Only this rule, and those that it reads.
    rule: Option<String>,
    /// The time of the earliest events to count: by default 5 minutes before `to`.
    from: Option<String>,
    /// The time of the latest: by default the stream's own time.
    to: Option<String>,
    /// With `false`, the net alone, and no event is read.
    counts: Option<bool>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Inquiry {
    /// Needed if the subscription has several.
    rule: Option<String>,
    agent: String,
    /// By default, the time of the stream's newest event.
    at: Option<String>,
    /// Only an attempt with this zone or other agent.
    with: Option<String>,
    /// The time of the earliest events to use: by default 5 minutes more before `at` than the rule looks back.
    from: Option<String>,
    /// The time of the latest: by default as long after it.
    to: Option<String>,
}

/// Some of a stream's kept events.
struct Kept {
    folder: PathBuf,
    range: RangeInclusive<Time>,
    /// Time has passed up to here, even if no event came.
    seal: Time,
    budget: Budget,
    began: Instant,
}

impl Kept {
    fn new(
        caller: &Caller,
        stream: &Stream,
        compiled: &Compiled,
        (from, to): (Time, Time),
    ) -> Answer<Kept> {
        if from > to {
            return Err(Refusal::not_understood("`from` is after `to`"));
        }
        let mut budget = compiled.budget;
        for limit in
            [&mut budget.work_per_second, &mut budget.matches_per_second, &mut budget.state_bytes]
        {
            *limit = limit.saturating_mul(PROBING);
        }
        // Each run must see the same events, though more keep coming.
        let status = stream.status();
        let (range, seal) = (from..=to.min(status.newest), to.min(status.seal));
        Ok(Kept {
            folder: caller.app.folder.stream(stream.number)?,
            range,
            seal,
            budget,
            began: Instant::now(),
        })
    }
}

impl Recording for Kept {
    type Error = RunError;

    fn run(
        &mut self,
        program: &Program,
        keeps_jumps: bool,
        sink: &mut dyn Sink,
    ) -> Result<(), RunError> {
        let usual = Options::default();
        let plan = Plan::new(
            program,
            if keeps_jumps { Options { max_speed: f64::MAX, ..usual } } else { usual },
        );
        let (layout, mut trial) =
            (plan.layout(), Trial::new(plan, program.rules.len(), self.budget));
        replay(&self.folder, &layout, self.range.clone(), &mut |epoch| {
            if self.began.elapsed() > PATIENCE {
                let why = "this takes over a minute; ask for one `rule`, or less time from `from` to `to`";
                return Err(RunError::NotUnderstood(why.into()));
            }
            let seal = if epoch.is_last { epoch.seal.max(self.seal) } else { epoch.seal };
            trial.run(&Epoch { seal, ..epoch.clone() })?.iter().for_each(|found| sink.take(found));
            Ok(())
        })?;
        trial.shards.stats().counted.into_iter().for_each(|(rule, count)| sink.count(rule, count));
        Ok(())
    }
}

/// The caller's subscription, as its latest version compiles for the stream.
fn compiled(Caller { app, user, .. }: &Caller, stream: &Stream, name: &str) -> Answer<Compiled> {
    let missing = || Refusal::missing("subscription", &format!("{}/{name}", stream.name));
    let it = app.store.subscription(user.number, stream.number, name)?.ok_or_else(missing)?;
    let (number, version) = (it.number, it.version);
    let Version { source, uploads, .. } =
        app.store.version(it.owner, number, version)?.ok_or_else(missing)?;
    compile_for(app, it.owner, Subscription { number, version, source, uploads }, stream.form())
}

/// Draws a subscription's net, with the tokens that passed in the last minutes; needs `subscribe`
///
/// The rules run afresh over the kept events, as in a backtest.
#[utoipa::path(get, path = "/v1/streams/{stream}/rules/{name}/net", params(Drawing), responses(
    (status = 200, description = "As `wayside explain` writes it", content(
        (String = "image/svg+xml"), (String = "text/plain"), (String = "text/vnd.graphviz"), (String = "application/xml"),
    )),
))]
pub async fn net(
    caller: Caller,
    Path((stream, name)): Path<(String, String)>,
    Query(drawing): Query<Drawing>,
) -> Answer<Response> {
    let stream = caller.stream(&stream, Role::Subscribe)?;
    let (status, format) = (stream.status(), drawing.format.unwrap_or_default());
    let time = |text| optional_time(text, status.form.map(|it| it.time));
    let (from, to) = (time(&drawing.from)?, time(&drawing.to)?);
    let to = to.unwrap_or(status.newest.max(status.seal).max(from.unwrap_or(Time::MIN)));
    let (span, permit) = ((from.unwrap_or(to - LATELY), to), caller.account.admit_backtest()?);
    let draw = caller.run(move |caller| {
        let (_permit, compiled) = (permit, compiled(caller, &stream, &name)?);
        let one = drawing.rule.map(|rule| compiled.program().only(&rule)).transpose();
        let one = one.map_err(Refusal::not_understood)?;
        let program = one.as_ref().unwrap_or(compiled.program());
        let diagram = match status.form.filter(|_| drawing.counts != Some(false)) {
            Some(form) => {
                let [from, to] = [span.0, span.1].map(|it| time_to_string(it, form.time));
                let events = &mut Kept::new(caller, &stream, &compiled, span)?;
                Diagram::counted(program, events)?.of_events(format!("counted from {from} to {to}"))
            }
            None => Diagram::of(program),
        };
        Ok(diagram.render(format))
    });
    let kind = match format {
        Format::Svg => "image/svg+xml",
        Format::Text => "text/plain; charset=utf-8",
        Format::Dot => "text/vnd.graphviz; charset=utf-8",
        Format::Pnml => "application/xml",
    };
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    Ok((headers, draw.await?).into_response())
}

/// Says why a subscription's rule did or did not match an agent at some time; needs `subscribe`
///
/// The rule runs afresh over the kept events around that time, as in a backtest.
#[utoipa::path(get, path = "/v1/streams/{stream}/rules/{name}/why", params(Inquiry), responses(
    (status = 200, description = "As `wayside why --format json` prints it", body = Object),
))]
pub async fn why(
    caller: Caller,
    Path((stream, name)): Path<(String, String)>,
    Query(inquiry): Query<Inquiry>,
) -> Answer<Json<why::Answer>> {
    let stream = caller.stream(&stream, Role::Subscribe)?;
    let status = stream.status();
    let time = |text| optional_time(text, status.form.map(|it| it.time));
    let (at, from, to) =
        (time(&inquiry.at)?.unwrap_or(status.newest), time(&inquiry.from)?, time(&inquiry.to)?);
    let permit = caller.account.admit_backtest()?;
    let ask = caller.run(move |caller| {
        let (_permit, compiled) = (permit, compiled(caller, &stream, &name)?);
        let program = compiled.program().asked_about(inquiry.rule.as_deref(), "rule");
        let program = program.map_err(Refusal::not_understood)?;
        if status.form.is_none() {
            return Err(Refusal::conflict("the stream has had no events yet"));
        }
        let margin = program.memory() + LATELY;
        let mut events = Kept::new(
            caller,
            &stream,
            &compiled,
            (from.unwrap_or(at - margin), to.unwrap_or(at + margin)),
        )?;
        let question =
            Question { agent: inquiry.agent.into(), with: inquiry.with.map(Into::into), at };
        question.check(&program, "with").map_err(Refusal::not_understood)?;
        Ok(Json(why::ask(&program, question, &mut events)?))
    });
    ask.await
}
