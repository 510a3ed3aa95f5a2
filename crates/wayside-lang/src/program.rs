//! Rules after checking. Names are resolved, and each rule holds all that it refers to.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wayside_geo::cells::PlaceRelation;
use wayside_geo::grid::Grid;
use wayside_geo::layer::Layer;
use wayside_model::Text;
use wayside_model::matches::{Binding, Heading, ValueHeading};
use wayside_model::schema::Schema;
use wayside_model::time::{Duration, Stamp, Time, TimeRelation};

use crate::calendar::Windows;
use crate::diagnostic::{Diagnostic, Span};
use crate::expr::{Expr, Op};
use crate::table::Table;
use crate::term::{Probe, StepId, Term, Var};
use crate::wording::{Clauses, Operand};

pub type Vars = BTreeSet<Var>;

#[derive(Clone, Debug)]
pub struct Program {
    pub rules: Vec<Arc<Rule>>,
    pub warnings: Vec<Diagnostic>,
    /// What the rules count on, but only the whole input can confirm.
    pub expectations: Vec<(Expectation, Span)>,
    /// Each table and layer, with where it is declared, for warnings that need the whole input.
    pub tables: Vec<(Arc<Table>, Span)>,
    pub layers: Vec<(Arc<Layer>, Span)>,
    pub atlas: crate::atlas::Atlas,
    /// Some `set timezone` names a zone other than UTC.
    pub names_timezone: bool,
    /// What the rules were checked against.
    pub schema: Schema,
    /// The zones and tables that it read, as it names them.
    pub files: Vec<String>,
    /// The file's own `forget`, which is also how long cleaning remembers an agent.
    pub forget: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Expectation {
    Kind(Text),
    Field(Text),
    Agent(Text),
    /// Some agent has one of these ids, which are sorted.
    AnyAgent(Vec<Text>),
    /// This field can be read so.
    Parses(Parsing, Text),
}

/// What a rule reads text as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Parsing {
    Number,
    Truth,
    Clock,
}

impl Parsing {
    pub fn reads(self, text: &str) -> bool {
        match self {
            Parsing::Number => !wayside_model::number::parse_number(text).is_nan(),
            Parsing::Truth => crate::expr::parse_truth(text).is_some(),
            Parsing::Clock => crate::calendar::time_of_day(text).is_some(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub name: String,
    /// The `each` variables in order, then the named agents as declared.
    pub variables: Vec<String>,
    /// Pairs of variables that must take different ids.
    pub apart: Vec<(Var, Var)>,
    pub pattern: Pattern,
    /// `where`. A sequence or a complex event applies it before choosing among its candidates.
    pub filter: Option<Expr<Term>>,
    pub grouping: Option<Grouping>,
    pub emits: Vec<(ValueHeading, Expr<Term>)>,
    pub having: Option<Expr<Term>>,
    pub cooldown: Option<Cooldown>,
    /// Its matches are only for other rules.
    pub is_hidden: bool,
    /// A probe of which only the number of matches is wanted.
    pub is_counted: bool,
    pub forget: Duration,
    pub max_pending: usize,
    /// 0 for a rule that reads only the input, and one more than that of any rule it reads.
    pub source_depth: usize,
    /// Only from [`crate::compile_worded`].
    pub clauses: Option<Box<Clauses>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Cooldown {
    pub pause: Duration,
    /// A match that is dropped starts the pause again too.
    pub needs_quiet: bool,
    pub per: Per,
    /// How many of a binding's positions are variables, before the values of a group.
    #[serde(skip)]
    pub variables: usize,
}

/// Which matches share a cooldown.
#[derive(Clone, Debug, Serialize)]
pub enum Per {
    Binding,
    /// These two variables may swap their agents.
    Pair(Var, Var),
    Vars(Vec<Var>),
}

impl Per {
    pub fn key(&self, binding: &Binding) -> Binding {
        let mut key = binding.clone();
        match self {
            Per::Pair(a, b) if key[*a] > key[*b] => key.swap(*a, *b),
            Per::Vars(vars) => {
                (0..key.len()).filter(|it| !vars.contains(it)).for_each(|it| key[it] = None)
            }
            _ => {}
        }
        key
    }
}

#[derive(Clone, Debug)]
pub enum Pattern {
    Base(Step),
    Run {
        step: Step,
        lasting: Duration,
        is_episode: bool,
        /// How long after an event that matched the next may come, if others fail in between.
        allowing: Option<Duration>,
    },
    Sequence {
        parts: Vec<Part>,
        within: Duration,
    },
    Pair {
        sides: Box<[Pattern; 2]>,
        operator: Operator,
    },
    Either(Box<[Pattern; 2]>),
}

#[derive(Clone, Debug)]
pub struct Part {
    pub pattern: Pattern,
    pub is_no: bool,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Operator {
    /// `None` for `and` and the place operators.
    pub time: Option<TimeRelation>,
    pub place: Option<PlaceRelation>,
    pub grid: Option<Grid>,
    /// The longest gap. Always set for `before` and `after`.
    pub within: Option<Duration>,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub id: StepId,
    pub lead: Var,
    /// The earlier rule whose matches are its events, or else the input.
    pub source: Option<Arc<Rule>>,
    /// Never more than the rule's `forget`.
    pub max_gap: Duration,
    /// With the test of the lead's kind or id.
    pub condition: Condition,
    /// Its other variables, each of which may use those before it.
    pub ties: Vec<Tie>,
    /// It has a top-level `exits`.
    pub leaves: bool,
    /// It has a top-level `enters` or `crosses`.
    pub arrives: bool,
}

/// The shape of a condition, which the net keeps.
#[derive(Clone, Debug)]
pub enum Condition {
    /// It has `operands` only from [`crate::compile_worded`].
    Test {
        expr: Expr<Term>,
        text: String,
        operands: Box<[Operand]>,
    },
    Series(Vec<Condition>),
    Parallel(Vec<Condition>),
    Choice(Vec<Condition>),
}

/// How a step finds what a variable other than its lead may take.
#[derive(Clone, Debug, Serialize)]
pub struct Tie {
    pub var: Var,
    pub among: Among,
}

#[derive(Clone, Debug, Serialize)]
pub enum Among {
    /// Together the ways find every zone for which the condition can be true.
    Zones(Arc<Layer>, Vec<Way>),
    Partners(Partners),
}

/// The agents other than the lead whose latest event is fresh, and that some sight finds.
#[derive(Clone, Debug, Serialize)]
pub struct Partners {
    /// The earlier rule whose matches are their events, or else the input.
    #[serde(skip)]
    pub source: Option<Arc<Rule>>,
    /// See [`freshness`].
    pub fresh: Option<Duration>,
    pub sights: Vec<Sight>,
}

#[derive(Clone, Debug, Serialize)]
pub enum Sight {
    Id(Expr<Term>),
    /// At most this many metres away, once carried forward.
    Within(f64),
    Cells(PlaceRelation, Option<Grid>),
    /// For a tie that reads a label.
    Every,
}

/// How old a partner's event may be, given the `fresh` that is set and the silence before it.
pub fn freshness(set: Option<Duration>, silence: Option<Duration>, max_gap: Duration) -> Duration {
    const LEAST: Duration = Duration(2_000);
    set.unwrap_or_else(|| silence.map_or(LEAST, |it| (it + it + it).max(LEAST).min(max_gap)))
}

#[derive(Clone, Debug, Serialize)]
pub enum Way {
    /// `in`, `enters`, `exits` or `crosses`.
    Probe(Probe),
    /// `in`, for an input of cells.
    Cell(Grid),
    /// Within this many metres.
    Near(Expr<Term>),
    Id(Expr<Term>),
    /// For a tie that reads a label, which is not known until the steps are combined.
    Every,
    /// Along the heading, as far as this.
    Ahead(f64),
    /// Under the footprint.
    Touch,
}

#[derive(Clone, Debug)]
pub struct Grouping {
    pub vars: Vec<Var>,
    /// Their text follows the variables in a group's binding.
    pub values: Vec<Expr<Term>>,
    pub schedule: Schedule,
}

/// Which window a match belongs to, and when that closes.
#[derive(Clone, Debug, Serialize)]
pub struct Schedule {
    pub windows: Windows,
    /// For matches that are groups themselves, which are gathered by their start.
    pub upstream: Option<Box<Schedule>>,
}

impl Schedule {
    pub fn window_of(&self, stamp: Stamp, at: Time) -> Stamp {
        self.windows.around(if self.upstream.is_some() { stamp.start } else { at })
    }

    /// A window stays open until the last group that starts in it has come.
    pub fn closing(&self, window: Stamp) -> Time {
        let last = |it: &Schedule| it.closing(it.windows.around(window.end.just_before()));
        self.upstream.as_deref().map_or(window.end, last)
    }
}

impl Operator {
    /// As a rule would write it.
    pub fn between(&self, left: &str, right: &str) -> String {
        let name = self.time.map(TimeRelation::name).or(self.place.map(|it| it.name()));
        let within = self.within.map_or(String::new(), |within| format!(" within {within}"));
        format!("{left} {} {right}{within}", name.unwrap_or("and"))
    }

    pub fn allows(&self, a: Stamp, b: Stamp) -> bool {
        match (self.time, self.within) {
            (Some(relation), within) => {
                relation.holds(a, b) && within.is_none_or(|most| a.gap_to(b) <= most)
            }
            (None, Some(most)) => a.gap_to(b) <= most,
            (None, None) => a.is_concurrent_with(b),
        }
    }
}

impl Condition {
    pub fn to_expr(&self) -> Expr<Term> {
        let each = |parts: &[Condition]| parts.iter().map(Condition::to_expr).collect();
        match self {
            Condition::Test { expr, .. } => expr.clone(),
            Condition::Series(parts) | Condition::Parallel(parts) => {
                Expr::Apply(Op::And, each(parts))
            }
            Condition::Choice(parts) => Expr::Apply(Op::Or, each(parts)),
        }
    }

    /// Each of its tests, in order.
    pub fn tests(&self) -> Vec<&Expr<Term>> {
        let (mut tests, mut left) = (Vec::new(), vec![self]);
        while let Some(condition) = left.pop() {
            match condition {
                Condition::Test { expr, .. } => tests.push(expr),
                Condition::Series(parts)
                | Condition::Parallel(parts)
                | Condition::Choice(parts) => left.extend(parts.iter().rev()),
            }
        }
        tests
    }

    /// Whether it reads a label, and so must wait for the sequence.
    pub fn reads_other_steps(&self) -> bool {
        self.tests().into_iter().any(Expr::reads_other_steps)
    }

    /// Whether it needs a zone or other agents, besides the event.
    pub fn needs_others(&self) -> bool {
        let needs =
            |it: &Expr<Term>| it.vars().next().is_some() || it.headcounts().next().is_some();
        self.tests().into_iter().any(needs)
    }

    pub fn to_text(&self) -> String {
        let (parts, word) = match self {
            Condition::Test { text, .. } => return text.clone(),
            Condition::Series(parts) | Condition::Parallel(parts) => (parts, " and "),
            Condition::Choice(parts) => (parts, " or "),
        };
        format!("({})", parts.iter().map(Condition::to_text).collect::<Vec<_>>().join(word))
    }
}

impl Step {
    pub fn partners(&self) -> impl Iterator<Item = (Var, &Partners)> {
        self.ties.iter().filter_map(|tie| match &tie.among {
            Among::Partners(partners) => Some((tie.var, partners)),
            Among::Zones(..) => None,
        })
    }

    /// Its lead's and its partners'.
    pub fn sources(&self) -> impl Iterator<Item = &Arc<Rule>> {
        self.partners().filter_map(|(_, partners)| partners.source.as_ref()).chain(&self.source)
    }

    pub fn vars(&self) -> Vars {
        self.ties.iter().map(|tie| tie.var).chain([self.lead]).collect()
    }
}

impl Pattern {
    /// Its base events in order, with or without those under a `no`.
    pub fn steps(&self, with_no: bool) -> Vec<&Step> {
        match self {
            Pattern::Base(step) | Pattern::Run { step, .. } => vec![step],
            Pattern::Sequence { parts, .. } => {
                let wanted = parts.iter().filter(|part| with_no || !part.is_no);
                wanted.flat_map(|part| part.pattern.steps(with_no)).collect()
            }
            Pattern::Pair { sides, .. } | Pattern::Either(sides) => {
                sides.iter().flat_map(|side| side.steps(with_no)).collect()
            }
        }
    }

    /// The variables that some of its matches bind.
    pub fn may_bind(&self) -> Vars {
        self.steps(false).into_iter().flat_map(Step::vars).collect()
    }

    /// The variables that all of its matches bind.
    pub fn must_bind(&self) -> Vars {
        match self {
            Pattern::Base(step) | Pattern::Run { step, .. } => step.vars(),
            Pattern::Sequence { parts, .. } => {
                parts.iter().filter(|it| !it.is_no).flat_map(|it| it.pattern.must_bind()).collect()
            }
            Pattern::Pair { sides, .. } => &sides[0].must_bind() | &sides[1].must_bind(),
            Pattern::Either(sides) => &sides[0].must_bind() & &sides[1].must_bind(),
        }
    }

    /// The variables that every part binds, those under a `no` too.
    pub fn shared(&self) -> Vars {
        let parts: Vec<&Pattern> = match self {
            Pattern::Base(_) | Pattern::Run { .. } => vec![self],
            Pattern::Sequence { parts, .. } => parts.iter().map(|part| &part.pattern).collect(),
            Pattern::Pair { sides, .. } | Pattern::Either(sides) => sides.iter().collect(),
        };
        parts.into_iter().map(Pattern::must_bind).reduce(|a, b| &a & &b).unwrap_or_default()
    }
}

impl Rule {
    /// The variables that its matches may bind.
    pub fn subjects(&self) -> Vars {
        match &self.grouping {
            Some(grouping) => grouping.vars.iter().copied().collect(),
            None => self.pattern.may_bind(),
        }
    }

    pub fn heading(&self) -> Heading {
        Heading {
            name: self.name.clone(),
            variables: self.variables.clone(),
            subjects: self.subjects().into_iter().filter(|_| !self.is_hidden).collect(),
            values: self.emits.iter().filter(|_| !self.is_hidden).map(|it| it.0.clone()).collect(),
        }
    }

    /// As events, its matches have these fields: each variable's id, then each value as text.
    pub fn field_names(&self) -> Vec<String> {
        (0..self.variables.len() + self.emits.len()).map(Rule::field_name).collect()
    }

    /// Fields of matches are numbered, because a rule's own names may differ only in case.
    pub fn field_name(index: usize) -> String {
        index.to_string()
    }

    /// The windows that stamp its matches, if they are groups or pass groups on one by one.
    pub fn schedule(&self) -> Option<&Schedule> {
        match (&self.grouping, &self.pattern) {
            (Some(grouping), _) => Some(&grouping.schedule),
            (None, Pattern::Base(step)) => step.source.as_ref()?.schedule(),
            _ => None,
        }
    }
}

impl Program {
    pub fn headings(&self) -> Vec<Heading> {
        self.rules.iter().map(|rule| rule.heading()).collect()
    }
}
