//! Follows an attempt into a pattern, to the part at which it ended.

use wayside_model::location::Location;
use wayside_model::matches::{Binding, Match};
use wayside_model::schema::PlaceForm;
use wayside_model::suggest::quote;
use wayside_model::time::{Duration, Stamp};
use wayside_model::value::Value;

use super::answer::Outcome;
use super::gather::{covers, united};
use super::judge::at_step;
use super::look::{Look, Sighting};
use super::{Attempt, Inquiry, Stop, failure};
use crate::expr::Expr;
use crate::probe::Recording;
use crate::program::{Operator, Pattern, Step};
use crate::term::{Ending, OfRun, Term};

impl<R: Recording> Inquiry<'_, R> {
    /// What became of the pattern in this span, for this binding.
    pub(super) fn follow(
        &mut self,
        pattern: &Pattern,
        binding: &Binding,
        span: Stamp,
    ) -> Result<Attempt, R::Error> {
        let mut probes = vec![self.probe(&pattern.by_itself(), binding, Vec::new())];
        probes.extend(match pattern {
            Pattern::Run { step, allowing, .. } => {
                let (allowing, lasting, step) = (*allowing, Duration::ZERO, step.clone());
                let ended = at_step(step.id, &Expr::Leaf(Term::OfRun(step.id, OfRun::Ended)));
                Some(self.probe(
                    &Pattern::Run { step, lasting, is_episode: true, allowing },
                    binding,
                    vec![ended],
                ))
            }
            Pattern::Base(step) if step.source.is_some() => {
                Some(self.probe(&Pattern::Base(step.alone(Vec::new())), binding, Vec::new()))
            }
            _ => None,
        });
        let mut found = self.agreeing(probes, binding, span)?.into_iter();
        let (mut tokens, mut others) =
            (found.next().unwrap_or_default(), found.next().unwrap_or_default());
        // A side of an `or` may have nothing to do with the agent.
        tokens.retain(|it| self.concerns(pattern, binding, it));
        others.retain(|it| covers(it, span));
        if let Some(token) = tokens.first().filter(|it| covers(it, span)) {
            return Ok(Attempt::Complete(token.clone()));
        }
        match pattern {
            Pattern::Base(step) if step.source.is_some() => {
                let ends = others.iter().map(|it| Stamp { start: it.stamp.end, end: it.stamp.end });
                match ends.reduce(Stamp::hull) {
                    Some(span) => self.step(step, binding, span),
                    None => Ok(self.no_event(step, binding, span)),
                }
            }
            Pattern::Base(step) => self.step(step, binding, span),
            Pattern::Run { step, lasting, .. } => {
                self.run((step, *lasting), binding, span, (tokens, others))
            }
            Pattern::Sequence { parts, within } => {
                self.sequence((parts, *within), binding, span, &tokens)
            }
            Pattern::Pair { sides, operator } => self.pair(sides, operator, binding, span),
            Pattern::Either(sides) => self.either(sides, binding, span),
        }
    }

    fn concerns(&self, pattern: &Pattern, binding: &Binding, found: &Match) -> bool {
        let mut bound =
            pattern.may_bind().into_iter().filter(|&var| binding[var].is_some()).peekable();
        bound.peek().is_none() || bound.any(|var| found.binding[var].is_some())
    }

    pub(super) fn binds_any(pattern: &Pattern, binding: &Binding) -> bool {
        pattern.may_bind().into_iter().any(|var| binding[var].is_some())
    }

    fn no_event(&self, step: &Step, binding: &Binding, span: Stamp) -> Attempt {
        let (id, when) = (binding[step.lead].clone(), self.during(span));
        let whose = id.as_ref().map_or("any agent".into(), |id| quote(id));
        let stop = match &step.source {
            Some(source) => Stop {
                source: id.map(|id| (source.clone(), id)),
                ..Stop::new(
                    Outcome::Source,
                    format!("rule {} has no match of {whose} {when}", quote(&source.name)),
                )
            },
            None => Stop::new(Outcome::NoEvent, format!("there is no event of {whose} {when}")),
        };
        Attempt::Stopped(Stop { step: Some(step.id), ..stop })
    }

    /// For a span in which the step passed no event.
    fn step(&mut self, step: &Step, binding: &Binding, span: Stamp) -> Result<Attempt, R::Error> {
        let look = Look { span, ..Look::at(step, binding, span.end) };
        let Some(Sighting { seen, is_located }) = self.look(&[look])?.pop().flatten() else {
            return Ok(self.no_event(step, binding, span));
        };
        let closest = if span.start == span.end { "" } else { ", where it came closest" };
        let failed =
            failure(&seen.conditions).unwrap_or("it passed, but for another binding".into());
        let mut stop =
            Stop::new(Outcome::Condition, format!("at {}{closest}, {failed}", seen.time));
        let needs_place = seen
            .conditions
            .iter()
            .any(|it| it.evidence().contains(super::judge::NO_LOCATION) || it.holds.is_none());
        if !is_located
            && needs_place
            && step.source.is_none()
            && self.program.schema.place == PlaceForm::Degrees
        {
            let id = seen.subjects.0.iter().find(|it| it.0 == self.rule.variables[step.lead]);
            let mut own = binding.clone();
            own[step.lead] = id.map(|it| it.1.as_str().into());
            let probe = self.probe(&Pattern::Base(step.alone(Vec::new())), &own, Vec::new());
            let instant = Stamp { start: seen.time.0, end: seen.time.0 };
            let keep =
                |_, it: &Match| it.stamp.end == instant.end && it.location != Location::Missing;
            if self.gather(vec![probe], (instant, true), &keep)?.concat().is_empty() {
                stop.reason += "; its record has no position, or one that cannot be, such as 0, 0";
            } else {
                stop.outcome = Outcome::Cleaned;
                stop.reason += "; its position was dropped as a jump, too far from the one before";
            }
        }
        self.trail.seen.push(seen);
        Ok(Attempt::Stopped(Stop { step: Some(step.id), ..stop }))
    }

    /// `tokens` are the run's own, and `episodes` all its runs in the span, however short.
    fn run(
        &mut self,
        (step, lasting): (&Step, Duration),
        binding: &Binding,
        span: Stamp,
        (tokens, episodes): (Vec<Match>, Vec<Match>),
    ) -> Result<Attempt, R::Error> {
        let length = |it: &Match| it.stamp.end - it.stamp.start;
        let is_within = |it: &Match| it.stamp.gap_to(span) <= Duration::ZERO;
        // A run matches once, as soon as it has lasted.
        let of_run = |token: &Match| {
            let is_its =
                |it: &Match| (&it.binding, it.stamp.start) == (&token.binding, token.stamp.start);
            episodes.iter().any(|it| is_within(it) && is_its(it))
        };
        if let Some(token) = tokens.into_iter().find(of_run) {
            return Ok(Attempt::Complete(token));
        }
        let short = episodes.iter().filter(|it| length(it) < lasting);
        let Some(episode) = short.max_by_key(|it| (is_within(it), length(it))) else {
            return match self.follow(&Pattern::Base(step.clone()), binding, span)? {
                Attempt::Complete(_) => Ok(Attempt::Stopped(Stop::new(
                    Outcome::Superseded,
                    "the run has had its one match".into(),
                ))),
                stopped => Ok(stopped),
            };
        };
        let Stamp { start, end } = episode.stamp;
        let held = format!(
            "the conditions held for {} of the {lasting} needed, {}",
            end - start,
            self.during(episode.stamp)
        );
        let ended =
            |ending: Ending| episode.values.last() == Some(&Value::Text(ending.name().into()));
        self.trail.passed.push(Look::at(step, &episode.binding, end));
        let stop = if ended(Ending::Input) {
            Stop::new(Outcome::Unfinished, format!("{held}, and then the input ended"))
        } else if ended(Ending::Silence) {
            let silence = format!("and then a silence of over {} broke the run", step.max_gap);
            Stop::new(Outcome::CutShort, format!("{held}, {silence}"))
        } else {
            let after = Stamp { start: episode.at.min(end + Duration(1)), end: episode.at };
            match self.step(step, &episode.binding, after)? {
                Attempt::Stopped(it) if it.outcome == Outcome::Cleaned => it.after(&held),
                Attempt::Stopped(it) => {
                    Stop { outcome: Outcome::CutShort, source: None, ..it.after(&held) }
                }
                complete => return Ok(complete),
            }
        };
        Ok(Attempt::Stopped(Stop { step: Some(step.id), ..stop }))
    }

    fn pair(
        &mut self,
        sides: &[Pattern; 2],
        operator: &Operator,
        binding: &Binding,
        span: Stamp,
    ) -> Result<Attempt, R::Error> {
        let own = usize::from(!Self::binds_any(&sides[0], binding));
        let ours = match self.follow(&sides[own], binding, span)? {
            Attempt::Complete(token) => token,
            stopped => return Ok(stopped),
        };
        self.pass(&sides[own], &ours);
        let gap = operator.within.unwrap_or_default();
        let around = Stamp { start: ours.stamp.start - gap, end: ours.stamp.end + gap };
        let stop = match self.follow(&sides[1 - own], &united(binding, &ours.binding), around)? {
            Attempt::Stopped(stop) => stop
                .after(&format!("one side matched {}, but not the other", self.during(ours.stamp))),
            Attempt::Complete(theirs) => {
                self.pass(&sides[1 - own], &theirs);
                let mut both =
                    [&ours, &theirs].map(|it| self.whereabouts(it, operator.place.is_some()));
                both.rotate_left(own);
                let (needed, [a, b]) = (quote(&operator.between("first", "second")), both);
                Stop::new(
                    Outcome::Relation,
                    format!(
                        "both sides matched, the first {a} and the second {b}, but not as {needed}"
                    ),
                )
            }
        };
        Ok(Attempt::Stopped(stop))
    }

    fn whereabouts(&self, found: &Match, with_place: bool) -> String {
        let place = match &found.location {
            _ if !with_place => String::new(),
            Location::Missing => " with no location".into(),
            Location::Point(point) => format!(" at ({}, {})", point.x, point.y),
            Location::Cells(cells) => {
                let others = if cells.len() > 1 { " and others" } else { "" };
                format!(" in cell ({}, {}){others}", cells[0].row, cells[0].column)
            }
        };
        self.during(found.stamp) + &place
    }

    fn either(
        &mut self,
        sides: &[Pattern; 2],
        binding: &Binding,
        span: Stamp,
    ) -> Result<Attempt, R::Error> {
        let is_ours = sides.each_ref().map(|side| Self::binds_any(side, binding));
        let mut stops = Vec::new();
        for (side, _) in sides.iter().zip(is_ours).filter(|it| it.1 || is_ours == [false; 2]) {
            match self.follow(side, binding, span)? {
                // Its values are those of the side's steps, so it is found again as a whole.
                Attempt::Complete(token) => {
                    let whole =
                        self.probe(&Pattern::Either(sides.clone().into()), binding, Vec::new());
                    let found = self.agreeing(vec![whole], &token.binding, token.stamp)?.concat();
                    if let Some(token) = found.into_iter().next() {
                        return Ok(Attempt::Complete(token));
                    }
                }
                Attempt::Stopped(stop) => stops.push(stop),
            }
        }
        let both = |a: Stop, b: Stop| Stop {
            reason: format!("{}; and on the other side of the `or`, {}", a.reason, b.reason),
            ..a
        };
        Ok(Attempt::Stopped(stops.into_iter().reduce(both).unwrap_or_else(Stop::superseded)))
    }
}
