//! A rules file as it was written. Nothing is resolved yet.

mod cursor;
mod declarations;
mod expressions;
mod lexer;
mod patterns;
mod reuse;
mod steim;

pub use declarations::{CLAUSES, DECLARATIONS, parse};
pub use expressions::MOTIONS;
pub use lexer::{RESERVED, spell};
pub use steim::BUILT_IN as STEIM_NAMES;
use wayside_geo::cells::PlaceRelation;
use wayside_model::time::{Duration, TimeRelation};
use wayside_model::unit::Unit;
use wayside_model::vectors::Comparison;

use crate::diagnostic::Span;
use crate::term::Probe;

#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
    /// It was in backticks, so it is no keyword.
    pub is_quoted: bool,
}

impl Name {
    pub fn is(&self, keyword: &str) -> bool {
        !self.is_quoted && self.text.eq_ignore_ascii_case(keyword)
    }
}

#[derive(Clone, Debug)]
pub struct Node {
    pub form: Form,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Form {
    /// With its spelling.
    Number(f64, String),
    Text(String),
    Truth(bool),
    Clock(Duration),
    Date(String),
    Name(Name),
    /// A name that is a column even if a built-in attribute shares it.
    Column(Name),
    Member(Box<Node>, Name),
    Row(Name, Vec<Node>),
    Call {
        name: Name,
        is_distinct: bool,
        arguments: Vec<Node>,
    },
    WithUnit(Box<Node>, Unit),
    Negate(Box<Node>),
    Arithmetic(Arithmetic, Box<[Node; 2]>),
    Compare(Comparison, Box<[Node; 2]>),
    Among(Box<Node>, Vec<Node>),
    IsMissing(Box<Node>),
    Not(Box<Node>),
    Logic(Logic, Vec<Node>),
    Tuple(Vec<Node>),
    Set(Vec<Node>),
    Line(Box<[Node; 2]>),
    /// `owner` is the `x` of `x.time` or `x.loc`.
    Relation {
        owner: Option<Name>,
        relation: Relation,
        object: Box<Node>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Logic {
    Series,
    Parallel,
    Choice,
}

#[derive(Clone, Copy, Debug)]
pub enum Relation {
    Time(TimeRelation),
    Place(PlaceRelation),
    Motion(Probe),
    /// With the unit that the place's name spells too, if this could be a column named `touches`.
    Touches(Option<Unit>),
}

impl Node {
    pub fn name(&self) -> Option<&Name> {
        if let Form::Name(name) = &self.form { Some(name) } else { None }
    }

    pub fn only_argument_of(&self, function: &str) -> Option<&Node> {
        match &self.form {
            Form::Call { name, arguments, is_distinct: false }
                if name.is(function) && arguments.len() == 1 =>
            {
                arguments.first()
            }
            _ => None,
        }
    }

    pub fn children(&self) -> Vec<&Node> {
        match &self.form {
            Form::Member(node, _)
            | Form::WithUnit(node, _)
            | Form::Negate(node)
            | Form::IsMissing(node)
            | Form::Not(node)
            | Form::Relation { object: node, .. } => vec![node],
            Form::Arithmetic(_, pair) | Form::Compare(_, pair) | Form::Line(pair) => {
                pair.iter().collect()
            }
            Form::Among(node, nodes) => nodes.iter().chain([&**node]).collect(),
            Form::Row(_, nodes)
            | Form::Call { arguments: nodes, .. }
            | Form::Logic(_, nodes)
            | Form::Tuple(nodes)
            | Form::Set(nodes) => nodes.iter().collect(),
            _ => Vec::new(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Pattern {
    pub shape: Shape,
    pub span: Span,
    pub label: Option<Name>,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Event {
        lead: Name,
        condition: Option<Node>,
        lasting: Option<Node>,
        allowing: Option<Box<Node>>,
        is_episode: bool,
    },
    /// A pattern in parentheses.
    Enclosed(Box<Pattern>),
    Sequence {
        parts: Vec<Part>,
        within: Node,
    },
    Chain {
        operator: Operator,
        operator_span: Span,
        parts: Vec<Pattern>,
        within: Option<Node>,
    },
}

#[derive(Clone, Debug)]
pub struct Part {
    pub pattern: Pattern,
    pub is_no: bool,
    pub times: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Then,
    And,
    Or,
    Time(TimeRelation),
    Place(PlaceRelation),
}

#[derive(Clone, Debug)]
pub struct Setting {
    pub name: Name,
    pub value: Node,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Name,
    pub sources: Vec<Name>,
}

#[derive(Clone, Debug)]
pub struct Emit {
    pub name: Name,
    pub value: Node,
    pub unit: Option<(Unit, Span)>,
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub name: Name,
    pub settings: Vec<Setting>,
    pub variables: Vec<Variable>,
    pub pattern: Pattern,
    pub filter: Option<Node>,
    /// What it groups by, and how often.
    pub grouping: Option<(Vec<Node>, Node)>,
    pub emits: Vec<Emit>,
    pub having: Option<Node>,
    pub cooldown: Option<Cooldown>,
    pub is_hidden: bool,
    pub is_statement: bool,
}

#[derive(Clone, Debug)]
pub struct Cooldown {
    pub pause: Node,
    pub needs_quiet: bool,
    /// Variables, or the word `pair`.
    pub per: Vec<Name>,
}

#[derive(Clone, Debug)]
pub struct Zones {
    pub name: Name,
    pub path: Name,
    pub id: Option<Name>,
    pub buffer: Option<Node>,
    pub margin: Option<Node>,
}

#[derive(Clone, Debug)]
pub struct Table {
    pub name: Name,
    pub path: Name,
    pub key: Vec<Name>,
}

#[derive(Clone, Debug)]
pub struct Grid {
    pub size: Node,
    pub origin: Node,
}

#[derive(Clone, Debug, Default)]
pub struct File {
    pub settings: Vec<Setting>,
    pub grid: Option<Grid>,
    pub regions: Vec<(Name, Node)>,
    pub zones: Vec<Zones>,
    pub tables: Vec<Table>,
    /// Each name, and its id.
    pub agents: Vec<(Name, String)>,
    pub rules: Vec<Rule>,
    pub uses: Vec<Use>,
    /// The text of the library's rules that it uses. Their spans go on from the file's own end.
    pub appendix: String,
}

#[derive(Clone, Debug)]
pub struct Use {
    pub name: Name,
    /// Where its text is.
    pub text: Span,
    /// The layers that the file must declare for it.
    pub layers: Vec<String>,
}
