//! Lays out the transitions that read one input place as trackers, guards and an index.

use std::sync::Arc;

use foldhash::HashMap;
use serde::Serialize;
use wayside_geo::space::Space;
use wayside_lang::content_hash;
use wayside_lang::expr::{Expr, Op};
use wayside_lang::net::{Action, Binder, History, Net};
use wayside_lang::program;
use wayside_lang::term::{Attribute, Place, Probe, Term};
use wayside_model::schema::{Layout, Measure};
use wayside_model::time::{Duration, Time};
use wayside_model::value::Value;

use super::bind::{Capture, Site, Tie, Way};
use super::guard::{Guard, Kernel, Threshold};
use super::index::{self, Anchor};
use super::place::PlaceReading;
use super::reading::Reading;
use super::trackers::{Job, Tracker};

/// For a transition that the net says reads no history.
const NO_HISTORY: History =
    History { max_gap: Duration::ZERO, forget: Duration::ZERO, activated: Time::MIN };

pub struct StreamPlan {
    /// Its input place.
    pub place: usize,
    pub round: usize,
    pub layout: Arc<Layout>,
    pub(super) space: Space,
    pub(super) trackers: Vec<Tracker>,
    pub(super) guards: Vec<Guard>,
    pub(super) sites: Vec<Site>,
    pub(super) anchors: Vec<Anchor>,
    pub(super) unanchored: Vec<usize>,
    pub(super) runs: Vec<usize>,
    /// The longest that any of its rules remembers an agent.
    pub(super) forget: Duration,
    /// Each `max_gap` that can keep a rule from matching.
    pub(super) linking_gaps: Vec<Duration>,
}

struct Planner<'a> {
    net: &'a Net,
    stream: StreamPlan,
    tracker_by_id: HashMap<u128, usize>,
    guard_by_transition: HashMap<usize, usize>,
}

impl StreamPlan {
    pub fn new(
        net: &Net,
        place: usize,
        readers: &[Vec<(usize, usize)>],
        input: &Layout,
    ) -> StreamPlan {
        let relay = net.transitions[place].inputs.first().map(|&relay| &net.transitions[relay]);
        let layout = match relay.map(|relay| &net.transitions[relay.inputs[0]].action) {
            Some(Action::End(end)) => {
                let fields =
                    (0..end.variables + end.values).map(|index| index.to_string()).collect();
                Layout {
                    intervals: true,
                    place: input.place,
                    kinds: false,
                    measures: [false; 5],
                    fields,
                }
            }
            _ => input.clone(),
        };
        let stream = StreamPlan {
            place,
            round: net.transitions[place].round,
            space: Space::of(layout.place),
            layout: Arc::new(layout),
            trackers: Vec::new(),
            guards: Vec::new(),
            sites: Vec::new(),
            anchors: Vec::new(),
            unanchored: Vec::new(),
            runs: Vec::new(),
            forget: Duration::ZERO,
            linking_gaps: Vec::new(),
        };
        let mut planner = Planner {
            net,
            stream,
            tracker_by_id: HashMap::default(),
            guard_by_transition: HashMap::default(),
        };
        for &(transition, _) in readers[place].iter().rev() {
            if let Action::Bind(binder) = &net.transitions[transition].action {
                planner.site(transition, binder, &readers[transition]);
            }
        }
        let mut stream = planner.stream;
        (stream.anchors, stream.unanchored) =
            index::build(&stream.guards, &stream.sites, stream.space);
        stream
    }

    pub fn is_input(&self) -> bool {
        self.place == 0
    }
}

impl Planner<'_> {
    fn site(&mut self, transition: usize, binder: &Binder, readers: &[(usize, usize)]) {
        let history = binder.history.unwrap_or(NO_HISTORY);
        let mut runs = Vec::new();
        for &(reader, _) in readers {
            if let Action::Run(run) = &self.net.transitions[reader].action {
                self.note_linking(run.max_gap);
                runs.push(reader);
            }
        }
        self.stream.runs.extend(&runs);
        let capture = |it: &wayside_lang::net::Capture| Capture {
            slot: it.slot,
            fold: it.fold,
            may_repeat: it.may_repeat,
            value: self.expr(&it.value, history, &binder.ties),
        };
        let site = Site {
            captures: binder.captures.iter().map(capture).collect(),
            transition,
            guard: self.net.transitions[transition].inputs.get(1).map(|&guard| self.guard(guard)),
            lead: binder.lead,
            variables: binder.variables,
            ties: binder.ties.iter().map(|tie| self.tie(tie, history, &binder.ties)).collect(),
            apart: binder.apart.clone(),
            condition: binder.condition.as_ref().map(|it| self.expr(it, history, &binder.ties)),
            is_read: runs.len() < readers.len(),
            runs,
        };
        self.stream.sites.push(site);
    }

    fn tie(&mut self, tie: &program::Tie, history: History, ties: &[program::Tie]) -> Tie {
        let way = |way: &program::Way| match way {
            program::Way::Probe(Probe::Crosses) => Way::Crossing(self.trail(history)),
            program::Way::Probe(probe) => Way::Visit(self.presence(history, &tie.layer), *probe),
            program::Way::Cell(grid) => Way::Cell(*grid),
            program::Way::Near(reach) => Way::Near(self.expr(reach, history, ties)),
            program::Way::Id(id) => Way::Id(self.expr(id, history, ties)),
            program::Way::Every => Way::Every,
        };
        Tie { var: tie.var, layer: tie.layer.clone(), ways: tie.ways.iter().map(way).collect() }
    }

    fn guard(&mut self, index: usize) -> usize {
        if let Some(&known) = self.guard_by_transition.get(&index) {
            return known;
        }
        let transition = &self.net.transitions[index];
        let guard = if let Action::Test(expr, history) = &transition.action {
            let expr = self.expr(expr, history.unwrap_or(NO_HISTORY), &[]);
            let expr = self.with_parsed_columns(expr);
            let kernel = kernel(&expr);
            Guard::Test(expr, kernel)
        } else {
            let mut parts: Vec<usize> =
                transition.inputs.iter().map(|&input| self.guard(input)).collect();
            parts.sort_by_key(|&part| self.stream.guards[part].cost());
            if matches!(transition.action, Action::Choice) {
                Guard::Any(parts)
            } else {
                Guard::All(parts)
            }
        };
        self.stream.guards.push(guard);
        *self.guard_by_transition.entry(index).or_insert(self.stream.guards.len() - 1)
    }

    /// A field that guards compare as a number is parsed once, into a column.
    fn with_parsed_columns(&mut self, expr: Expr<Reading>) -> Expr<Reading> {
        let Expr::Apply(op, arguments) = expr else { return expr };
        if let (Op::ParseNumber, &[Expr::Leaf(Reading::Field(field))]) = (&op, &arguments[..]) {
            return Expr::Leaf(Reading::Number((
                self.tracker(&("parse", field), Job::Parse(field)),
                0,
            )));
        }
        Expr::Apply(op, arguments.into_iter().map(|it| self.with_parsed_columns(it)).collect())
    }

    fn expr(
        &mut self,
        expr: &Expr<Term>,
        history: History,
        ties: &[program::Tie],
    ) -> Expr<Reading> {
        expr.map_leaves(&mut |term| {
            self.reading(term, history, ties).map_or(Expr::Const(Value::Missing), Expr::Leaf)
        })
    }

    /// `None` for what no event of this stream has.
    fn reading(&mut self, term: &Term, history: History, ties: &[program::Tie]) -> Option<Reading> {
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
            Term::Subject(var) => {
                Reading::ZoneId(*var, ties.iter().find(|tie| tie.var == *var)?.layer.clone())
            }
            Term::Property(property) => Reading::Property(property.clone()),
            Term::Over(..) | Term::Across(..) | Term::Duration | Term::Emitted(_) => return None,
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
            Attribute::Field(name) => {
                Reading::Field(self.stream.layout.fields.iter().position(|it| it == name.as_str())?)
            }
            Attribute::Measure(measure @ (Measure::Length | Measure::Width)) => {
                Reading::Size(*measure)
            }
            Attribute::Measure(measure) => {
                if !self.stream.layout.measures[*measure as usize] {
                    self.note_linking(history.max_gap);
                }
                if *measure == Measure::Heading {
                    return Some(Reading::Number((
                        self.remembering(&"course", history, Job::Course(history)),
                        0,
                    )));
                }
                let tracker =
                    self.remembering(&"pace", history, Job::Pace { history, wants_accel: false });
                if let Job::Pace { wants_accel, .. } = &mut self.stream.trackers[tracker].job {
                    *wants_accel |= *measure == Measure::Accel;
                }
                Reading::Number((tracker, usize::from(*measure == Measure::Accel)))
            }
        })
    }

    fn place(&mut self, place: &Place, history: History, is_previous: bool) -> PlaceReading {
        let probe = place.probe();
        let is_motion = matches!(probe, Some(Probe::Enters | Probe::Exits | Probe::Crosses));
        // One shape needs no more memory than the last point, however many rules have their own.
        let presence = match place {
            Place::Shapes { probe: Probe::Distance | Probe::Bearing, .. } => None,
            Place::Shapes { layer, var, .. }
                if layer.margin > 0.0 || var.is_some() || (is_motion && layer.zones.len() > 1) =>
            {
                Some(self.presence(history, layer))
            }
            _ => None,
        };
        if probe == Some(Probe::Crosses) {
            self.note_linking(history.max_gap);
        }
        let needs_trail =
            is_previous || probe == Some(Probe::Crosses) || (is_motion && presence.is_none());
        PlaceReading {
            place: place.clone(),
            is_previous,
            trail: needs_trail.then(|| self.trail(history)),
            presence,
        }
    }

    fn trail(&mut self, history: History) -> usize {
        self.remembering(&"trail", history, Job::Trail(history))
    }

    fn presence(&mut self, history: History, layer: &Arc<wayside_geo::layer::Layer>) -> usize {
        // Silences do not end a visit, so rules that differ in `max_gap` can share this.
        let history = History { max_gap: Duration::ZERO, ..history };
        self.remembering(&("presence", layer), history, Job::Presence(history, layer.clone()))
    }

    fn remembering(&mut self, what: &impl Serialize, history: History, job: Job) -> usize {
        self.stream.forget = self.stream.forget.max(history.forget);
        self.tracker(&(what, history), job)
    }

    fn tracker(&mut self, what: &impl Serialize, job: Job) -> usize {
        let id = content_hash(&(self.net.transitions[self.stream.place].id, what));
        *self.tracker_by_id.entry(id).or_insert_with(|| {
            self.stream.trackers.push(Tracker { id, job });
            self.stream.trackers.len() - 1
        })
    }

    fn note_linking(&mut self, max_gap: Duration) {
        self.stream.forget = self.stream.forget.max(max_gap);
        if !self.stream.linking_gaps.contains(&max_gap) {
            self.stream.linking_gaps.push(max_gap);
        }
    }
}

fn kernel(expr: &Expr<Reading>) -> Kernel {
    let threshold = |numbers, how, bound| Kernel::Threshold(Threshold { numbers, how, bound });
    match expr {
        Expr::Apply(Op::Compare(how, _), sides) => match sides[..] {
            [Expr::Leaf(Reading::Number(numbers)), Expr::Const(Value::Number(bound))] => {
                threshold(numbers, *how, bound)
            }
            [Expr::Const(Value::Number(bound)), Expr::Leaf(Reading::Number(numbers))] => {
                threshold(numbers, how.mirrored(), bound)
            }
            _ => Kernel::None,
        },
        Expr::Leaf(Reading::Place(PlaceReading {
            place:
                Place::Shapes {
                    probe: probe @ (Probe::In | Probe::Enters | Probe::Exits), layer, ..
                },
            trail,
            presence,
            ..
        })) => match presence {
            Some(presence) => Kernel::Visits(*presence, *probe),
            None => Kernel::Raster {
                layer: layer.clone(),
                probe: *probe,
                trail: trail.filter(|_| *probe == Probe::Exits),
            },
        },
        _ => Kernel::None,
    }
}
