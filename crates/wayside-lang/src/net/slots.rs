//! Works out what a rule's tokens must carry, and rewrites its expressions to read that.

use super::{Capture, Held, Item};
use crate::content_hash;
use crate::expr::{Expr, Op};
use crate::program::{Rule, Step};
use crate::term::{Fold, StepId, Term};

struct Slot {
    id: u128,
    fold: Fold,
    readings: Vec<(StepId, Expr<Term>)>,
}

pub struct Slots {
    slots: Vec<Slot>,
}

impl Slots {
    /// Finds every slot first, because a step must know all that will be read from it.
    pub fn of(rule: &Rule) -> Slots {
        let mut slots = Slots { slots: Vec::new() };
        for step in rule.pattern.steps(true) {
            slots.across_steps(step);
        }
        let grouped = rule.grouping.iter().flat_map(|grouping| &grouping.values);
        for expr in rule.filter.iter().chain(grouped).chain(rule.emits.iter().map(|it| &it.1)) {
            slots.held(expr);
        }
        slots
    }

    fn slot(&mut self, fold: Fold, readings: &[(StepId, Expr<Term>)]) -> usize {
        let id = content_hash(&(fold, readings));
        self.slots.iter().position(|slot| slot.id == id).unwrap_or_else(|| {
            self.slots.push(Slot { id, fold, readings: readings.to_vec() });
            self.slots.len() - 1
        })
    }

    /// A value of one match.
    pub fn held(&mut self, expr: &Expr<Term>) -> Expr<Held> {
        expr.map_leaves(&mut |term| self.held_term(term))
    }

    fn held_term(&mut self, term: &Term) -> Expr<Held> {
        Expr::Leaf(match term {
            Term::Over(fold, readings) => Held::Slot(self.slot(*fold, readings), *fold),
            Term::Across(Fold::Count | Fold::Distinct, value) => {
                return Expr::Apply(Op::Occurs, vec![self.held(value)]);
            }
            Term::Across(_, value) => return self.held(value),
            Term::Subject(var) => Held::Subject(*var),
            Term::Property(property) => Held::Property(property.clone()),
            Term::Duration => Held::Duration,
            Term::Emitted(index) => Held::Slot(*index, Fold::Latest),
            // The checker lets a match read its events only through `Over`.
            _ => {
                return Expr::Const(Default::default());
            }
        })
    }

    /// A value of a group, which reads the `items` that this adds to.
    pub fn of_group(&mut self, expr: &Expr<Term>, items: &mut Vec<Item>) -> Expr<Held> {
        expr.map_leaves(&mut |term| {
            let (fold, item) = match term {
                Term::Over(fold, readings) if *fold != Fold::Latest => {
                    (*fold, Item::Merged(self.slot(*fold, readings)))
                }
                Term::Across(fold, value) => (*fold, Item::Across(*fold, self.held(value))),
                _ => (Fold::Latest, Item::Across(Fold::Latest, self.held_term(term))),
            };
            items.push(item);
            Expr::Leaf(Held::Slot(items.len() - 1, fold))
        })
    }

    /// The terms of a step's condition that read a label, and so wait for the other steps.
    pub fn across_steps(&mut self, step: &Step) -> Vec<Expr<Held>> {
        let condition = step.condition.to_expr();
        let terms = condition.conjuncts().into_iter().filter(|term| term.reads_other_steps());
        let mut read = |term: &Term| match term {
            Term::Over(..) => self.held_term(term),
            own => Expr::Leaf(Held::Slot(
                self.slot(Fold::Latest, &[(step.id, Expr::Leaf(own.clone()))]),
                Fold::Latest,
            )),
        };
        terms.map(|term| term.map_leaves(&mut read)).collect()
    }

    pub fn steps_of(&self, slot: usize) -> impl Iterator<Item = StepId> {
        self.slots[slot].readings.iter().map(|(step, _)| *step)
    }

    pub fn captures(&self, step: &Step) -> Vec<Capture> {
        let capture = |(index, slot): (usize, &Slot)| {
            let (_, value) = slot.readings.iter().find(|(id, _)| *id == step.id)?;
            let adds_up = matches!(slot.fold, Fold::Sum | Fold::Average | Fold::Count);
            let may_repeat = adds_up && self.steps_of(index).nth(1).is_some();
            Some(Capture { slot: index, fold: slot.fold, may_repeat, value: value.clone() })
        };
        self.slots.iter().enumerate().filter_map(capture).collect()
    }
}
