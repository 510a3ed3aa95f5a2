//! The leaves of a checked expression: what a rule can read.

use std::sync::Arc;

use serde::Serialize;
use wayside_geo::cells::{CellSet, PlaceRelation};
use wayside_geo::grid::Grid;
use wayside_geo::layer::Layer;
use wayside_geo::sector::Lanes;
use wayside_model::Text;
use wayside_model::schema::Measure;
use wayside_model::time::Duration;

use crate::expr::Expr;
use crate::program::Way;

/// An index into a rule's variables, and so into a binding.
pub type Var = usize;
/// Numbers the base events of one rule.
pub type StepId = usize;
/// What to read from each event of a step.
pub type Reading = (StepId, Expr<Term>);

#[derive(Clone, Debug, Serialize)]
pub enum Term {
    /// Of the event at hand.
    Attribute(Attribute),
    /// Of the event at hand. Missing if that has no location.
    Place(Place),
    /// An attribute, a place or another of these, on the linked previous event.
    Previous(Box<Term>),
    /// The id that a variable took.
    Subject(Var),
    Property(Property),
    /// A value for each event of these steps, folded. An event that serves two steps counts once.
    Over(Fold, Vec<Reading>),
    /// A value for each match of a group, folded. Without a group there is one match.
    Across(Fold, Box<Expr<Term>>),
    /// Of the match, in seconds.
    Duration,
    /// In `having`: one of the rule's values.
    Emitted(usize),
    /// An attribute, a place or another of these, on the latest linked event at least this old.
    Ago(Duration, Box<Term>),
    /// An attribute or a place of a partner's event, as it was reported. A zone variable's place
    /// is by geometry alone, with no margin.
    Partner(Var, Box<Term>),
    /// Between the lead and a partner.
    Gauge(Var, Gauge),
    Ray(Ray),
    /// Of the run that this step makes. It stands alone as that step's reading.
    OfRun(StepId, OfRun),
    /// Whether the event's footprint overlaps the zone of this variable, or else any of the layer.
    Touches(Arc<Layer>, Option<Var>),
    /// How many agents are counted at the event's instant, in the zone of this variable if any.
    Headcount(Arc<Counted>, Option<Var>),
}

/// Which agents of the lead's stream count: those whose latest event is recent and passes.
#[derive(Clone, Debug, Serialize)]
pub struct Counted {
    /// Its only variable is 0, the zone.
    pub condition: Expr<Term>,
    /// Where each zone is counted by itself, how to find those that an event may be in.
    pub zones: Option<(Arc<Layer>, Way)>,
    /// In the rule author's words.
    #[serde(skip)]
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum OfRun {
    /// The most metres from its first point.
    Strayed,
    /// The name of its [`Ending`].
    Ended,
}

/// Why an episode ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Condition,
    Silence,
    Input,
}

impl Ending {
    pub const ALL: [Ending; 3] = [Ending::Condition, Ending::Silence, Ending::Input];

    pub fn name(self) -> &'static str {
        match self {
            Ending::Condition => "condition",
            Ending::Silence => "silence",
            Ending::Input => "input",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Gauge {
    Distance,
    Ahead,
    Aside,
    Closing,
    TimeToCollision,
    Sector(Lanes),
    /// Of the lead's cells to the partner's.
    Cells(PlaceRelation, Option<Grid>),
}

/// How far the lead would go along its heading before it met a zone: that of `var`, or else any.
#[derive(Clone, Debug, Serialize)]
pub struct Ray {
    pub layer: Arc<Layer>,
    pub var: Option<Var>,
    /// Beyond this many metres it is missing.
    pub range: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Attribute {
    Id,
    Kind,
    /// In milliseconds.
    Start,
    End,
    X,
    Y,
    /// True, or missing if there is no location.
    Located,
    /// As reported, or else derived or by default.
    Measure(Measure),
    /// The metres from the linked previous point.
    Moved,
    /// Text, by its name in the layout. See [`crate::program::Rule::field_names`] for matches.
    Field(Text),
}

#[derive(Clone, Debug, Serialize)]
pub struct Property {
    pub var: Var,
    pub layer: Arc<Layer>,
    pub index: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Fold {
    /// At the last event, even if it is missing there. All the others skip missing values.
    Latest,
    First,
    Last,
    Min,
    Max,
    Sum,
    Average,
    /// This and `Distinct` are 0 over none.
    Count,
    Distinct,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Probe {
    In,
    Enters,
    Exits,
    Crosses,
    Distance,
    Bearing,
    /// The share of the step from the linked previous point that comes before it is nearest.
    Approach,
}

/// With a `var` it is about that variable's zone. Without, a test holds if it does for any zone,
/// and a measure is taken to the nearest.
#[derive(Clone, Debug, Serialize)]
pub enum Place {
    /// A point and shapes. A region is a layer of one zone with an empty id.
    Shapes { probe: Probe, layer: Arc<Layer>, var: Option<Var> },
    /// The event's cells, and one set for each zone.
    Cells {
        relation: PlaceRelation,
        grid: Option<Grid>,
        sets: Arc<[Arc<CellSet>]>,
        var: Option<(Var, Arc<Layer>)>,
    },
    /// A point and a region of cells. The cells say what is in it; its `outline`, a layer of one
    /// zone, gives distances and crossings.
    Outline { probe: Probe, grid: Grid, set: Arc<CellSet>, outline: Arc<Layer> },
}

impl Place {
    pub fn var(&self) -> Option<Var> {
        match self {
            Place::Shapes { var, .. } => *var,
            Place::Cells { var, .. } => var.as_ref().map(|(var, _)| *var),
            Place::Outline { .. } => None,
        }
    }

    pub fn probe(&self) -> Option<Probe> {
        match self {
            Place::Shapes { probe, .. } | Place::Outline { probe, .. } => Some(*probe),
            Place::Cells { .. } => None,
        }
    }
}

impl Term {
    /// The term that it reads from another event.
    pub fn inner(&self) -> Option<&Term> {
        match self {
            Term::Previous(inner) | Term::Ago(_, inner) | Term::Partner(_, inner) => Some(inner),
            _ => None,
        }
    }

    /// The variable that it needs bound. A partner's term may need a zone too.
    pub fn var(&self) -> Option<Var> {
        match self {
            Term::Place(place) => place.var(),
            Term::Previous(term) => term.var(),
            Term::Partner(var, _) | Term::Gauge(var, _) => Some(*var),
            Term::Ray(ray) => ray.var,
            Term::Touches(_, var) | Term::Headcount(_, var) => *var,
            Term::Subject(var) | Term::Property(Property { var, .. }) => Some(*var),
            _ => None,
        }
    }

    /// Whether its value can depend on the agent's earlier events.
    pub fn has_memory(&self) -> bool {
        match self {
            Term::Attribute(attribute) => matches!(
                attribute,
                Attribute::Moved
                    | Attribute::Measure(Measure::Speed | Measure::Heading | Measure::Accel)
            ),
            Term::Place(Place::Shapes { probe: Probe::In, layer, .. }) => layer.margin > 0.0,
            Term::Place(place) => {
                matches!(
                    place.probe(),
                    Some(Probe::Enters | Probe::Exits | Probe::Crosses | Probe::Approach)
                )
            }
            Term::Previous(_)
            | Term::Ago(..)
            | Term::Partner(..)
            | Term::Gauge(..)
            | Term::Touches(..)
            | Term::Headcount(..)
            | Term::Ray(_) => true,
            _ => false,
        }
    }
}

impl Expr<Term> {
    pub fn attribute(attribute: Attribute) -> Expr<Term> {
        Expr::Leaf(Term::Attribute(attribute))
    }

    pub fn vars(&self) -> impl Iterator<Item = Var> {
        self.leaves()
            .into_iter()
            .flat_map(|term| [term.var(), term.inner().and_then(Term::var)])
            .flatten()
    }

    pub fn headcounts(&self) -> impl Iterator<Item = &Arc<Counted>> {
        self.leaves().into_iter().filter_map(|term| match term {
            Term::Headcount(counted, _) => Some(counted),
            _ => None,
        })
    }

    /// Whether a step's condition reads a label.
    pub fn reads_other_steps(&self) -> bool {
        self.leaves().iter().any(|term| matches!(term, Term::Over(..)))
    }

    /// Calls `visit` on every term, those inside other terms too.
    pub fn each_term(&self, visit: &mut impl FnMut(&Term)) {
        for mut term in self.leaves() {
            visit(term);
            while let Some(inner) = term.inner() {
                term = inner;
                visit(term);
            }
            match term {
                Term::Over(_, steps) => steps.iter().for_each(|(_, value)| value.each_term(visit)),
                Term::Across(_, value) => value.each_term(visit),
                _ => {}
            }
        }
    }
}
