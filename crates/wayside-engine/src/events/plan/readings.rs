//! Resolves terms to columns, and sets up the trackers that fill those.

use std::sync::Arc;

use serde::Serialize;
use wayside_lang::content_hash;
use wayside_lang::expr::Expr;
use wayside_lang::net::History;
use wayside_lang::term::{Attribute, OfRun, Place, Probe, Term};
use wayside_model::schema::Measure;
use wayside_model::time::Duration;
use wayside_model::value::Value;

use super::{Planner, Tied};
use crate::events::frame::Numbers;
use crate::events::place::PlaceReading;
use crate::events::reading::Reading;
use crate::events::trackers::{Job, Tracker};

impl Planner<'_> {
    pub(super) fn expr(
        &mut self,
        expr: &Expr<Term>,
        history: History,
        ties: &[Tied],
    ) -> Expr<Reading> {
        expr.map_leaves(&mut |term| {
            self.reading(term, history, ties).map_or(Expr::Const(Value::Missing), Expr::Leaf)
        })
    }

    /// `None` for what no event of this stream has.
    fn reading(&mut self, term: &Term, history: History, ties: &[Tied]) -> Option<Reading> {
        Some(match term {
            Term::Attribute(attribute) => self.attribute(attribute, history)?,
            Term::Place(place) => Reading::Place(self.place(place, history, false)),
            Term::Previous(inner) => {
                self.note_linking(history.max_gap);
                match &**inner {
                    Term::Place(place) if place.var().is_some() => {
                        Reading::Place(self.place(place, history, true))
                    }
                    _ => {
                        let job = Job::Lag(history, self.reading(inner, history, ties)?);
                        Reading::Lagged(self.remembering(&("lag", inner), history, job))
                    }
                }
            }
            Term::Ago(age, inner) => {
                self.note_linking(history.max_gap);
                let job = Job::Ago(history, *age, self.reading(inner, history, ties)?);
                Reading::Lagged(self.remembering(&("ago", age, inner), history, job))
            }
            Term::Ray(ray) => Reading::Ray(ray.clone(), self.derived(Measure::Heading, history)),
            Term::Subject(var) | Term::Partner(var, _) | Term::Gauge(var, _) => {
                match ties.iter().find(|it| it.var() == *var)? {
                    Tied::Zone(_, layer) => Reading::ZoneId(*var, layer.clone()),
                    &Tied::Partner { stage, scene, .. } => {
                        Reading::Partner(*var, scene, self.of_partner(term, (stage, scene)))
                    }
                }
            }
            Term::Touches(layer, var) => {
                Reading::Touches(layer.clone(), *var, self.derived(Measure::Heading, history))
            }
            Term::Headcount(counted, var) => {
                let key = content_hash(&(counted, history));
                Reading::Headcount(
                    self.stream().headcounts.iter().position(|it| it.key == key)?,
                    *var,
                )
            }
            Term::Property(property) => Reading::Property(property.clone()),
            Term::OfRun(_, OfRun::Strayed) => Reading::Spread,
            Term::OfRun(_, OfRun::Ended)
            | Term::Over(..)
            | Term::Across(..)
            | Term::Duration
            | Term::Emitted(_) => return None,
        })
    }

    fn attribute(&mut self, attribute: &Attribute, history: History) -> Option<Reading> {
        Some(match attribute {
            Attribute::Id => Reading::Id,
            Attribute::Kind => Reading::Kind,
            Attribute::Start => Reading::Start,
            Attribute::End => Reading::End,
            Attribute::X => Reading::X,
            Attribute::Y => Reading::Y,
            Attribute::Located => Reading::Located,
            Attribute::Moved => {
                self.note_linking(history.max_gap);
                Reading::Moved(self.trail(history))
            }
            Attribute::Field(name) => Reading::Field(
                self.stream().layout.fields.iter().position(|it| it == name.as_str())?,
            ),
            Attribute::Measure(measure @ (Measure::Length | Measure::Width)) => {
                Reading::Size(*measure)
            }
            Attribute::Measure(measure) => Reading::Number(self.derived(*measure, history)),
        })
    }

    /// The column of speed, heading or acceleration: as reported, or else derived.
    pub(super) fn derived(&mut self, measure: Measure, history: History) -> Numbers {
        let history = self.standing_or(history);
        if !self.stream().layout.measures[measure as usize] {
            self.note_linking(history.max_gap);
        }
        if measure == Measure::Heading {
            return (self.remembering(&"course", history, Job::Course(history)), 0);
        }
        let tracker = self.remembering(&"pace", history, Job::Pace { history, wants_accel: false });
        if let Job::Pace { wants_accel, .. } = &mut self.stream().trackers[tracker].job {
            *wants_accel |= measure == Measure::Accel;
        }
        (tracker, usize::from(measure == Measure::Accel))
    }

    fn place(&mut self, place: &Place, history: History, is_previous: bool) -> PlaceReading {
        let probe = place.probe();
        let is_motion = matches!(probe, Some(Probe::Enters | Probe::Exits | Probe::Crosses));
        // One shape needs no more memory than the last point, however many rules have their own.
        let presence = match place {
            Place::Shapes { probe: Probe::Distance | Probe::Bearing | Probe::Approach, .. } => None,
            Place::Shapes { layer, var, .. }
                if layer.margin > 0.0 || var.is_some() || (is_motion && layer.zones.len() > 1) =>
            {
                Some(self.presence(history, layer))
            }
            _ => None,
        };
        let is_of_step = matches!(probe, Some(Probe::Crosses | Probe::Approach));
        if is_of_step {
            self.note_linking(history.max_gap);
        }
        let needs_trail = is_previous || is_of_step || (is_motion && presence.is_none());
        PlaceReading {
            place: place.clone(),
            is_previous,
            trail: needs_trail.then(|| self.trail(history)),
            presence,
        }
    }

    fn standing_or(&self, own: History) -> History {
        let fits =
            |it: &History| self.current == 0 && *it == History { activated: it.activated, ..own };
        self.standing.filter(fits).unwrap_or(own)
    }

    pub(super) fn trail(&mut self, history: History) -> usize {
        let history = self.standing_or(history);
        self.remembering(&"trail", history, Job::Trail(history))
    }

    pub(super) fn presence(
        &mut self,
        history: History,
        layer: &Arc<wayside_geo::layer::Layer>,
    ) -> usize {
        // Silences do not end a visit, so rules that differ in `max_gap` can share this.
        let history = History { max_gap: Duration::ZERO, ..history };
        self.remembering(&("presence", layer), history, Job::Presence(history, layer.clone()))
    }

    fn remembering(&mut self, what: &impl Serialize, history: History, job: Job) -> usize {
        self.stream().forget = self.stream().forget.max(history.forget);
        self.tracker(&(what, history), job)
    }

    pub(super) fn tracker(&mut self, what: &impl Serialize, job: Job) -> usize {
        let stream = &mut self.streams[self.current];
        let id = content_hash(&(self.net.transitions[stream.place].id, what));
        let tracker = *self.tracker_by_id.entry(id).or_insert_with(|| {
            stream.trackers.push(Tracker { id, job });
            stream.trackers.len() - 1
        });
        stream.tracker_uses.push((self.reader, tracker));
        tracker
    }

    pub(super) fn note_linking(&mut self, max_gap: Duration) {
        self.stream().forget = self.stream().forget.max(max_gap);
        if !self.stream().linking_gaps.contains(&max_gap) {
            self.stream().linking_gaps.push(max_gap);
        }
    }
}
