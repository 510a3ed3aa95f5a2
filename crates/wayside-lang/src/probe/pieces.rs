//! Takes a step's condition apart, as the net does.

use crate::check::gives_zones;
use crate::expr::{Expr, Op};
use crate::program::{Among, Condition, Sight, Step, Tie};
use crate::term::Term;

#[derive(Default)]
pub struct Pieces {
    /// What the event alone decides, in the shape of the net's guards.
    pub own: Option<Condition>,
    /// The terms that give it its zones. Without them, the candidates would be the index's guess.
    pub tying: Vec<Condition>,
    /// The other terms that need zones or other agents.
    pub tied: Vec<Condition>,
    /// Those that read a label.
    pub across: Vec<Condition>,
}

pub fn plain_test(expr: Expr<Term>, text: &str) -> Condition {
    Condition::Test { expr, text: text.into(), operands: Box::default() }
}

/// `None` of none.
pub fn all_of(terms: &[Condition]) -> Option<Expr<Term>> {
    (!terms.is_empty())
        .then(|| Expr::Apply(Op::And, terms.iter().map(Condition::to_expr).collect()))
}

impl Condition {
    /// The parts that must all be true.
    pub(crate) fn terms(&self) -> Vec<&Condition> {
        match self {
            Condition::Series(parts) | Condition::Parallel(parts) => {
                parts.iter().flat_map(Condition::terms).collect()
            }
            _ => vec![self],
        }
    }
}

impl Pieces {
    pub fn of(step: &Step) -> Pieces {
        let mut pieces = Pieces::default();
        pieces.own = pieces.sort(&step.condition);
        for later in (0..step.ties.len()).map(|first| &step.ties[first..]) {
            let found = pieces.tied.iter().position(|term| gives_zones(&term.to_expr(), later));
            pieces.tying.extend(found.map(|index| pieces.tied.remove(index)));
        }
        pieces
    }

    fn sort(&mut self, condition: &Condition) -> Option<Condition> {
        let (shape, parts): (fn(_) -> _, _) = match condition {
            Condition::Series(parts) => (Condition::Series, parts),
            Condition::Parallel(parts) => (Condition::Parallel, parts),
            _ if condition.reads_other_steps() => {
                self.across.push(condition.clone());
                return None;
            }
            _ if condition.needs_others() => {
                self.tied.push(condition.clone());
                return None;
            }
            _ => return Some(condition.clone()),
        };
        let mut own: Vec<Condition> = parts.iter().filter_map(|part| self.sort(part)).collect();
        if own.len() > 1 { Some(shape(own)) } else { own.pop() }
    }

    /// The step, with only so many of the `tied` terms and of those `across` steps.
    pub fn step(&self, step: &Step, tied: usize, across: usize) -> Step {
        let terms = self.own.iter().chain(&self.tying).chain(self.tied.iter().take(tied));
        let terms = terms.chain(self.across.iter().take(across));
        Step { condition: Condition::Series(terms.cloned().collect()), ..step.clone() }
    }
}

impl Step {
    /// Its lead's events for which these hold, with no zone or partner.
    pub(crate) fn alone(&self, terms: Vec<Condition>) -> Step {
        let (condition, source) = (Condition::Series(terms), self.source.clone());
        Step { condition, ties: Vec::new(), source, ..*self }
    }
}

impl Tie {
    /// How far the step sees this partner, if it finds it by nothing but distance.
    pub(crate) fn reach(&self) -> Option<f64> {
        match &self.among {
            Among::Partners(it) if let [Sight::Within(metres)] = it.sights[..] => Some(metres),
            _ => None,
        }
    }

    /// What a partner must be before any term is tried on it.
    pub(crate) fn sight_in_words(&self, variables: &[String]) -> Option<String> {
        let within = self.reach().map_or(String::new(), |metres| format!(" within {metres} m"));
        let is_partner = matches!(self.among, Among::Partners(_));
        is_partner.then(|| format!("{} is seen{within}", variables[self.var]))
    }
}
