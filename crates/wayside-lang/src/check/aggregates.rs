//! Values of a whole match: which of its events a name, a function or an aggregate is about.

use std::collections::BTreeSet;

use wayside_model::suggest::quote;
use wayside_model::unit::Dimension;
use wayside_model::value::Type;

use super::Checker;
use super::attributes::out_of_scope;
use super::functions::MEASURES;
use super::values::{Scope, Typed, describe};
use crate::diagnostic::{Checked, Diagnostic};
use crate::expr::Expr;
use crate::syntax::{Form, Name, Node};
use crate::term::{Attribute, Fold, Reading, StepId, Term, Var};

pub const AGGREGATES: [(&str, Fold); 7] = [
    ("min", Fold::Min),
    ("max", Fold::Max),
    ("avg", Fold::Average),
    ("sum", Fold::Sum),
    ("first", Fold::First),
    ("last", Fold::Last),
    ("count", Fold::Count),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Owner {
    Lead(Var),
    Label(usize),
}

/// What an expression names.
#[derive(Default)]
struct Mentions {
    owners: BTreeSet<Owner>,
    /// Zones and partners that it measures or tests against.
    probed: BTreeSet<Var>,
    reads_event: bool,
    reads_match: bool,
}

impl Checker<'_> {
    /// `None` if `node` is about the event at hand, so that the caller reads it from there.
    pub(super) fn on_another_event(
        &mut self,
        node: &Node,
        owner: Option<&Name>,
        scope: Scope,
    ) -> Checked<Option<Typed>> {
        let (lead, label) = match scope {
            Scope::Constant | Scope::Having => return Err(out_of_scope(node, scope)),
            Scope::Match => return self.at_last_event(node).map(Some),
            Scope::Step { lead } => (lead, None),
            Scope::Event { lead, label } => (lead, label),
        };
        let Some(name) = owner else { return Ok(None) };
        match self.owner(name) {
            Some(Owner::Lead(var)) if var == lead => Ok(None),
            Some(Owner::Label(index)) if Some(index) == label => Ok(None),
            Some(Owner::Label(_)) => {
                self.need_visible(name)?;
                self.at_last_event(node).map(Some)
            }
            Some(Owner::Lead(var)) => self.of_partner(var, node).map(Some),
            None => Err(Diagnostic::error(
                name.span,
                format!("no agent or earlier label is named {}", quote(&name.text)),
            )),
        }
    }

    /// For a label in a step's condition.
    pub(super) fn need_visible(&self, label: &Name) -> Checked<()> {
        if self.rule.first_visible_label.is_some_and(|it| Some(it) <= self.rule.label(&label.text))
        {
            return Ok(());
        }
        Err(Diagnostic::error(
            label.span,
            format!("the label {} cannot be read here", quote(&label.text)),
        )
        .help("a run and a pattern in parentheses find their matches by themselves")
        .help("compare the two in `where` instead"))
    }

    fn owner(&self, name: &Name) -> Option<Owner> {
        match self.rule.variable(&name.text) {
            Some(var) => self.rule.layer_of(var).is_none().then_some(Owner::Lead(var)),
            None => self.rule.label(&name.text).map(Owner::Label),
        }
    }

    fn mentions(&self, node: &Node, found: &mut Mentions) {
        let probe = |place: &Node, found: &mut Mentions| {
            found.reads_event = true;
            found.probed.extend(place.name().and_then(|name| self.rule.variable(&name.text)));
        };
        // An agent that leads no step is read where it is a partner.
        let own =
            |name: Option<&Name>, found: &mut Mentions| match name.and_then(|it| self.owner(it)) {
                Some(Owner::Lead(var)) if self.steps_of(Some(Owner::Lead(var))).is_empty() => {
                    found.reads_event = true;
                    found.probed.insert(var);
                }
                owner => found.owners.extend(owner),
            };
        match &node.form {
            Form::Name(name) if name.is("duration") => found.reads_match = true,
            Form::Name(_) => found.reads_event = true,
            Form::Member(owner, _)
                if owner.name().is_some_and(|it| self.rule.is_owner(&it.text)) =>
            {
                own(owner.name(), found);
            }
            Form::Relation { .. } if self.column_named_touches(node).is_some() => {
                found.reads_event = true
            }
            Form::Relation { owner, object, .. } => {
                probe(object, found);
                own(owner.as_ref(), found);
            }
            Form::Call { .. } if let Some(place) = self.counted_place(node) => probe(place, found),
            Form::Call { name, .. } if AGGREGATES.iter().any(|it| name.is(it.0)) => {
                found.reads_match = true
            }
            Form::Call { name, .. }
                if name.is("strayed")
                    || name.is("ended")
                    || self.measured_label(node).is_some() =>
            {
                found.reads_match = true
            }
            Form::Call { name, arguments, .. } if MEASURES.iter().any(|it| name.is(it)) => {
                arguments.iter().for_each(|it| probe(it, found));
            }
            form => {
                found.reads_event |= matches!(form, Form::Call { name, .. } if ["moved", "sun", "clock"].iter().any(|it| name.is(it)));
                node.children().into_iter().for_each(|child| self.mentions(child, found));
            }
        }
    }

    pub(super) fn at_last_event(&mut self, node: &Node) -> Checked<Typed> {
        let mut found = Mentions::default();
        self.mentions(node, &mut found);
        if found.owners.len() > 1 || found.reads_match {
            return Err(not_of_one_event(node));
        }
        let (readings, ty) = self.readings(node, &found, |typed| typed)?;
        Ok(Typed::leaf(Term::Over(Fold::Latest, readings), ty))
    }

    /// The end of the last event of the one agent or label that `node` names, or else of the match.
    pub(super) fn last_end(&self, node: &Node) -> Expr<Term> {
        let mut found = Mentions::default();
        self.mentions(node, &mut found);
        let owner = found.owners.first().copied().filter(|_| found.owners.len() == 1);
        over(Fold::Latest, self.steps_of(owner), Attribute::End)
    }

    /// Of the last event under a label, or else of the match.
    pub(super) fn latest(&self, label: Option<usize>, attribute: Attribute) -> Expr<Term> {
        over(Fold::Latest, self.steps_under(label), attribute)
    }

    pub(super) fn steps_under(&self, label: Option<usize>) -> Vec<StepId> {
        self.steps_of(label.map(Owner::Label))
    }

    fn steps_of(&self, owner: Option<Owner>) -> Vec<StepId> {
        let steps = self.rule.steps.iter().enumerate().filter(|(id, step)| match owner {
            Some(Owner::Label(index)) => self.rule.labels[index].1.contains(id),
            Some(Owner::Lead(var)) => !step.is_no && step.lead == var,
            None => !step.is_no,
        });
        steps.map(|(id, _)| id).collect()
    }

    /// `node` as read from an event of each step that it is about.
    fn readings(
        &mut self,
        node: &Node,
        found: &Mentions,
        convert: impl Fn(Typed) -> Typed,
    ) -> Checked<(Vec<Reading>, Type)> {
        let owner = found.owners.first().copied();
        let label = if let Some(Owner::Label(index)) = owner { Some(index) } else { None };
        let mut steps = self.steps_of(owner);
        steps.retain(|&id| {
            let step = &self.rule.steps[id];
            found.probed.is_subset(&step.vars) && !found.probed.contains(&step.lead)
        });
        let (mut readings, mut ty, mut failure) = (Vec::new(), None, None);
        for id in steps {
            // With steps over different sources, a name need not be known to all of them.
            let value =
                match self.value(node, Scope::Event { lead: self.rule.steps[id].lead, label }) {
                    Ok(value) => convert(value),
                    Err(error) => {
                        failure = Some(error);
                        readings.push((id, Expr::Const(Default::default())));
                        continue;
                    }
                };
            if let Some(var) = value.expr.vars().find(|var| !self.rule.steps[id].vars.contains(var))
            {
                let zone = quote(&self.rule.variables[var].name.text);
                return Err(Diagnostic::error(
                    node.span,
                    format!("this is taken at a step that does not tie {zone}"),
                )
                .help("read the zone outside the function, or label the step that ties it"));
            }
            if let Some(other) = ty.replace(value.ty).filter(|&other| other != value.ty) {
                let message = format!(
                    "this is {} in one step and {} in another",
                    describe(other),
                    describe(value.ty)
                );
                return Err(
                    Diagnostic::error(node.span, message).help("say whose it is, as in `v.speed`")
                );
            }
            readings.push((id, value.expr));
        }
        let nothing = || {
            Diagnostic::error(node.span, "no event of the match has this").help(
                "a `no` step adds no events, and a zone or a partner is seen only in the steps that tie it",
            )
        };
        Ok((readings, ty.ok_or_else(|| failure.unwrap_or_else(nothing))?))
    }

    pub(super) fn aggregate(&mut self, node: &Node, fold: Fold, scope: Scope) -> Checked<Typed> {
        match scope {
            Scope::Match => {}
            Scope::Constant | Scope::Having => return Err(out_of_scope(node, scope)),
            _ => {
                let message = "an aggregate is about a whole match, and not one event";
                let error =
                    Diagnostic::error(node.span, message).help("use it in `where` or `emit`");
                return Err(match fold {
                    Fold::Count => error.help("here `count` takes a zone, a region or a layer, and counts the agents in it"),
                    _ => error,
                });
            }
        }
        let is_distinct = matches!(node.form, Form::Call { is_distinct: true, .. });
        let (fold, argument) = match (fold, is_distinct, &node.children()[..]) {
            (Fold::Count, false, arguments) => return self.count(node, arguments),
            (Fold::Count, true, &[argument]) => (Fold::Distinct, argument),
            (_, false, &[argument]) => (fold, argument),
            _ => {
                return Err(Diagnostic::error(
                    node.span,
                    "an aggregate takes one value, as in `max(v.speed)`",
                ));
            }
        };
        let plain = Type::Number(Dimension::PLAIN);
        if let Some(name) = argument.name().filter(|_| is_distinct)
            && let Some(var) = self.rule.variable(&name.text)
        {
            self.need_subject(var, name)?;
            return Ok(Typed::leaf(
                Term::Across(fold, Expr::Leaf(Term::Subject(var)).into()),
                plain,
            ));
        }
        let is_numeric = matches!(fold, Fold::Min | Fold::Max | Fold::Sum | Fold::Average);
        let convert = |value: Typed| if is_numeric { value.parsed() } else { value };
        let mut found = Mentions::default();
        self.mentions(argument, &mut found);
        let is_for_each_event =
            found.owners.len() == 1 || (found.owners.is_empty() && found.reads_event);
        let (term, ty) = if is_for_each_event && !found.reads_match {
            let (readings, ty) = self.readings(argument, &found, convert)?;
            (Term::Over(fold, readings), ty)
        } else {
            let value = convert(self.value(argument, scope)?);
            (Term::Across(fold, value.expr.into()), value.ty)
        };
        match (fold, ty) {
            (Fold::Distinct, _) => Ok(Typed::leaf(term, plain)),
            (Fold::First | Fold::Last, _)
            | (Fold::Min | Fold::Max, Type::Instant)
            | (_, Type::Number(_)) => Ok(Typed::leaf(term, ty)),
            _ => Err(self.expected(argument.span, "a number", ty)),
        }
    }

    fn count(&mut self, node: &Node, arguments: &[&Node]) -> Checked<Typed> {
        let owner = arguments.first().and_then(|it| self.owner(it.name()?));
        let steps = self.steps_of(owner);
        let expr = match arguments {
            [] => Expr::Leaf(Term::Across(Fold::Count, Expr::number(1.0).into())),
            [_] if owner.is_some() && !steps.is_empty() => over(Fold::Count, steps, Attribute::End),
            _ => {
                return Err(Diagnostic::error(node.span, "this is not something that `count` counts").help(
                    "`count()` counts matches, `count(v)` the events that `v` led, `count(z)` the agents in a place, and `count(distinct x)` values",
                ));
            }
        };
        Ok(Typed { expr, ty: Type::Number(Dimension::PLAIN) })
    }
}

fn over(fold: Fold, steps: Vec<StepId>, attribute: Attribute) -> Expr<Term> {
    let readings = steps.into_iter().map(|id| (id, Expr::attribute(attribute.clone())));
    Expr::Leaf(Term::Over(fold, readings.collect()))
}

pub(super) fn not_of_one_event(node: &Node) -> Diagnostic {
    Diagnostic::error(node.span, "this must be about one event")
        .help("apply it to each agent or label by itself")
}
