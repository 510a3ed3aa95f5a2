//! Lays out the transitions that read one input place as trackers, guards and an index.

mod partners;
mod readings;

use std::sync::Arc;

use foldhash::HashMap;
use wayside_geo::layer::Layer;
use wayside_geo::space::Space;
use wayside_lang::content_hash;
use wayside_lang::expr::{Expr, Op};
use wayside_lang::net::{self, Action, Binder, History, Net};
use wayside_lang::program;
use wayside_lang::term::{Counted, Place, Probe, Term, Var};
use wayside_model::schema::{Layout, Measure};
use wayside_model::time::{Duration, Time};

use super::bind::{Among, Capture, Outlet, Site, Tie, Way};
use super::guard::{Guard, Kernel, Threshold};
use super::headcount::HeadcountPlan;
use super::index;
use super::place::PlaceReading;
use super::reading::Reading;
use super::short_chain::ShortChainPlan;
use super::stage::{StagePlan, needed_view};
use super::trackers::{Job, Tracker};
use super::watch::{Motion, WatchPlan};
use crate::meter::{TOKEN_STEPS, steps};
use crate::places::Ending;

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
    /// The node of its first tracker, as a meter numbers them.
    pub(super) first_tracker: usize,
    /// Transitions, each with a tracker that it needs. The standing ones are free to all.
    tracker_uses: Vec<(usize, usize)>,
    pub(super) standing_motion: Motion,
    pub(super) guards: Vec<Guard>,
    /// The first is of the stream's own round, and the others are in order.
    pub(super) stages: Vec<StagePlan>,
    pub(super) watches: Vec<WatchPlan>,
    pub(super) headcounts: Vec<HeadcountPlan>,
    /// The longest that any of its rules remembers an agent.
    pub(super) forget: Duration,
    /// Each `max_gap` that can keep a rule from matching.
    pub(super) linking_gaps: Vec<Duration>,
    /// Some rule takes a time to collision or a sector.
    pub(super) needs_frequent_events: bool,
}

struct Planner<'a> {
    net: &'a Net,
    standing: Option<History>,
    streams: Vec<StreamPlan>,
    /// The stream whose events terms are read from.
    current: usize,
    /// The transition that they are read for.
    reader: usize,
    tracker_by_id: HashMap<u128, usize>,
    guard_by_transition: HashMap<usize, usize>,
    chain_by_transition: HashMap<usize, usize>,
    /// By stream, stage and scene, and a hash of what makes the view.
    view_by_id: HashMap<(usize, usize, usize, u128), usize>,
}

/// Where a step finds what one of its variables took.
enum Tied {
    Zone(Var, Arc<Layer>),
    Partner { var: Var, stage: usize, scene: usize },
}

impl Tied {
    fn var(&self) -> Var {
        let (Tied::Zone(var, _) | Tied::Partner { var, .. }) = self;
        *var
    }
}

/// One for each input place, in order.
pub fn plan_streams(
    net: &Net,
    readers: &[Vec<(usize, usize)>],
    input: &Layout,
    standing: Option<History>,
) -> Vec<StreamPlan> {
    let places = (0..net.transitions.len())
        .filter(|&it| matches!(net.transitions[it].action, Action::Arrive));
    let streams = places.map(|place| StreamPlan::empty(net, place, readers, input)).collect();
    let (tracker_by_id, guard_by_transition, chain_by_transition, view_by_id) = Default::default();
    let mut planner = Planner {
        net,
        standing,
        streams,
        current: 0,
        reader: 0,
        tracker_by_id,
        guard_by_transition,
        chain_by_transition,
        view_by_id,
    };
    if let Some(history) = standing {
        let motion = [Measure::Speed, Measure::Heading].map(|it| planner.derived(it, history));
        planner.streams[0].standing_motion = Some(motion);
        planner.trail(history);
    }
    let free = planner.streams[0].trackers.len();
    for (index, transition) in net.transitions.iter().enumerate() {
        let Some(&place) = transition.inputs.first() else { continue };
        (planner.current, planner.reader) = (planner.stream_at(place), index);
        match &transition.action {
            Action::Bind(binder) => planner.site(index, binder, readers),
            Action::Headcount(counted, history) => planner.headcount(index, counted, *history),
            _ => {}
        }
    }
    planner.streams[0].tracker_uses.retain(|it| it.1 >= free);
    let mut nodes = net.transitions.len();
    for StreamPlan { stages, guards, space, trackers, first_tracker, .. } in &mut planner.streams {
        (*first_tracker, nodes) = (nodes, nodes + trackers.len());
        for stage in stages {
            (stage.anchors, stage.unanchored) = index::build(guards, &stage.sites, *space);
            stage.scenes.iter_mut().for_each(|scene| partners::share_views(&mut scene.views));
            stage.only_view =
                stage.sites.iter().map(needed_view).reduce(|a, b| a.filter(|_| a == b)).flatten();
        }
    }
    planner.streams
}

impl StreamPlan {
    fn empty(
        net: &Net,
        place: usize,
        readers: &[Vec<(usize, usize)>],
        input: &Layout,
    ) -> StreamPlan {
        let relay = net.transitions[place].inputs.first().map(|&relay| &net.transitions[relay]);
        let layout = match relay.map(|relay| &net.transitions[relay.inputs[0]].action) {
            Some(Action::End(end)) => {
                let fields =
                    (0..end.variables + end.values).map(program::Rule::field_name).collect();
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
        let mut rounds: Vec<usize> = readers[place]
            .iter()
            .map(|it| it.0)
            .chain([place])
            .map(|it| net.transitions[it].round)
            .collect();
        rounds.sort_unstable();
        rounds.dedup();
        StreamPlan {
            place,
            round: rounds[0],
            space: Space::of(layout.place),
            layout: Arc::new(layout),
            trackers: Vec::new(),
            first_tracker: 0,
            standing_motion: None,
            tracker_uses: Vec::new(),
            guards: Vec::new(),
            stages: rounds
                .into_iter()
                .map(|round| StagePlan { round, ..StagePlan::default() })
                .collect(),
            watches: Vec::new(),
            headcounts: Vec::new(),
            forget: Duration::ZERO,
            linking_gaps: Vec::new(),
            needs_frequent_events: false,
        }
    }

    /// The transitions of its watches.
    pub fn watched(&self) -> impl Iterator<Item = usize> {
        self.watches.iter().map(|watch| watch.transition)
    }

    pub fn trackers(&self) -> usize {
        self.trackers.len()
    }

    /// Transitions, each with the node of a tracker that it needs.
    pub fn tracker_uses(&self) -> impl Iterator<Item = (usize, usize)> {
        self.tracker_uses.iter().map(|&(reader, tracker)| (reader, self.first_tracker + tracker))
    }

    pub fn is_input(&self) -> bool {
        self.place == 0
    }
}

impl Planner<'_> {
    fn stream(&mut self) -> &mut StreamPlan {
        &mut self.streams[self.current]
    }

    fn stream_at(&self, place: usize) -> usize {
        self.streams.partition_point(|stream| stream.place < place)
    }

    fn site(&mut self, index: usize, binder: &Binder, all_readers: &[Vec<(usize, usize)>]) {
        let readers = &all_readers[index];
        let (transition, history) =
            (&self.net.transitions[index], binder.history.unwrap_or(NO_HISTORY));
        let stage = self.stream().stages.partition_point(|stage| stage.round < transition.round);
        let (mut runs, mut chains) = (Vec::new(), Vec::new());
        for &(reader, step) in readers {
            if let Some(chain) = ShortChainPlan::of(self.net, reader) {
                let Planner { streams, chain_by_transition, .. } = self;
                streams[0].forget = streams[0].forget.max(chain.within);
                let known = &mut streams[0].stages[0].chains;
                let position = *chain_by_transition.entry(reader).or_insert_with(|| {
                    known.push(chain);
                    known.len() - 1
                });
                chains.push((position, step));
            }
            if let Some((run, _)) = self.net.transitions[reader].action.run() {
                self.note_linking(run.max_gap);
                runs.push(reader);
            }
        }
        let mut watches = transition.inputs[1 + usize::from(binder.has_guard)..].iter().copied();
        let mut terms = binder.condition.as_ref().map_or(Vec::new(), Expr::conjuncts);
        let (mut tied, mut ties) = (Vec::new(), Vec::new());
        for &program::Tie { var, ref among } in &binder.ties {
            let among = match among {
                program::Among::Zones(layer, ways) => {
                    tied.push(Tied::Zone(var, layer.clone()));
                    terms.retain(|term| !is_settled(term, var, ways));
                    Among::Zones(
                        layer.clone(),
                        ways.iter().map(|way| self.way(way, layer, history, &tied)).collect(),
                    )
                }
                program::Among::Partners(partners) => {
                    let scene = self.scene(stage, watches.next().unwrap_or_default(), history);
                    tied.push(Tied::Partner { var, stage, scene });
                    Among::Partners(self.partners(var, partners, (stage, scene), &tied, &mut terms))
                }
            };
            ties.push(Tie { var, among });
        }
        let condition =
            (!terms.is_empty()).then(|| Expr::Apply(Op::And, terms.into_iter().cloned().collect()));
        let counters =
            readers.iter().filter(|it| self.net.transitions[it.0].counted().is_some()).count();
        let outlet = match readers[..] {
            _ if counters > 0 && runs.len() + chains.len() + counters == readers.len() => {
                Outlet::Count
            }
            [(only, _)]
                if let Action::End(end) = &self.net.transitions[only].action
                    && !end.is_hidden
                    && all_readers[only].is_empty() =>
            {
                Outlet::Rule(Ending::of(end))
            }
            _ if runs.len() + chains.len() < readers.len() => Outlet::Place,
            _ => Outlet::None,
        };
        let capture = |it: &net::Capture| Capture {
            slot: it.slot,
            fold: it.fold,
            may_repeat: it.may_repeat,
            value: self.expr(&it.value, history, &tied),
        };
        let site = Site {
            trial_steps: condition.as_ref().map_or(1, steps),
            token_steps: TOKEN_STEPS
                + binder.captures.iter().map(|it| steps(&it.value)).sum::<usize>(),
            captures: binder.captures.iter().map(capture).collect(),
            transition: index,
            guard: binder.has_guard.then(|| self.guard(transition.inputs[1])),
            lead: binder.lead,
            variables: binder.variables,
            ties,
            // No scene shows a lead to itself.
            apart: binder
                .apart
                .iter()
                .copied()
                .filter(|&(a, b)| a != binder.lead && b != binder.lead)
                .collect(),
            condition: condition.map(|it| self.expr(&it, history, &tied)),
            outlet,
            runs,
            chains,
        };
        let stage = &mut self.stream().stages[stage];
        stage.runs.extend(&site.runs);
        stage.sites.push(site);
    }

    fn headcount(&mut self, transition: usize, counted: &Counted, history: History) {
        let zones = counted.zones.as_ref();
        let plan = HeadcountPlan {
            transition,
            id: self.net.transitions[transition].id,
            key: content_hash(&(counted, history)),
            zones: zones.map(|(layer, way)| (layer.clone(), self.way(way, layer, history, &[]))),
            condition: self.expr(&counted.condition, history, &[]),
            max_gap: history.max_gap,
        };
        self.note_linking(history.max_gap);
        // An agent keeps its slot until it has been taken off the count.
        self.stream().forget = self.stream().forget.max(history.max_gap + Duration(1));
        self.stream().headcounts.push(plan);
    }

    fn way(
        &mut self,
        way: &program::Way,
        layer: &Arc<Layer>,
        history: History,
        tied: &[Tied],
    ) -> Way {
        match way {
            program::Way::Probe(Probe::Crosses) => Way::Crossing(self.trail(history)),
            program::Way::Probe(probe) => Way::Visit(self.presence(history, layer), *probe),
            program::Way::Cell(grid) => Way::Cell(*grid),
            program::Way::Near(reach) => Way::Near(self.expr(reach, history, tied)),
            program::Way::Id(id) => Way::Id(self.expr(id, history, tied)),
            program::Way::Touch => Way::Touch(self.derived(Measure::Heading, history)),
            program::Way::Every => Way::Every,
            program::Way::Ahead(metres) => {
                Way::Ahead(*metres, self.derived(Measure::Heading, history))
            }
        }
    }

    fn guard(&mut self, index: usize) -> usize {
        if let Some(&known) = self.guard_by_transition.get(&index) {
            return known;
        }
        let transition = &self.net.transitions[index];
        let guard = if let Action::Test(expr, history) = &transition.action {
            let step = std::mem::replace(&mut self.reader, index);
            let expr = self.expr(expr, history.unwrap_or(NO_HISTORY), &[]);
            let expr = self.with_parsed_columns(expr);
            self.reader = step;
            let kernel = kernel(&expr);
            Guard::Test(expr, kernel)
        } else {
            let mut parts: Vec<usize> =
                transition.inputs.iter().map(|&input| self.guard(input)).collect();
            parts.sort_by_key(|&part| self.streams[self.current].guards[part].cost());
            if matches!(transition.action, Action::Choice) {
                Guard::Any(parts)
            } else {
                Guard::All(parts)
            }
        };
        self.stream().guards.push(guard);
        *self
            .guard_by_transition
            .entry(index)
            .or_insert(self.streams[self.current].guards.len() - 1)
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
}

/// Whether every zone that `ways` find for the variable passes the term.
fn is_settled(term: &Expr<Term>, var: Var, ways: &[program::Way]) -> bool {
    let Expr::Leaf(Term::Place(Place::Shapes { probe, var: Some(own), .. })) = term else {
        return false;
    };
    let is_visit = matches!(probe, Probe::In | Probe::Enters | Probe::Exits);
    *own == var && is_visit && matches!(ways, [program::Way::Probe(way)] if way == probe)
}

fn kernel(expr: &Expr<Reading>) -> Kernel {
    if let Some((&Expr::Leaf(Reading::Number(numbers)), how, bound)) = expr.bound() {
        return Kernel::Threshold(Threshold { numbers, how, bound });
    }
    match expr {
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
