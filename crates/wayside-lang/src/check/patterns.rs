//! Base events, runs, sequences and complex events.

use wayside_model::suggest::quote;
use wayside_model::time::{Duration, TimeRelation};
use wayside_model::value::Value;
use wayside_model::vectors::Comparison;

use super::Checker;
use super::rules::{Domain, StepInfo};
use super::ties::requires;
use super::values::Scope;
use crate::diagnostic::{Checked, Diagnostic, Span};
use crate::expr::{Collation, Expr, Op};
use crate::program::{Condition, Operator, Part, Pattern, Step, Vars};
use crate::syntax::{self, Form, Logic, Name, Node, Shape};
use crate::term::{Attribute, Probe, Term, Var};

const MOST_STEPS: usize = 256;

impl Checker<'_> {
    /// A plain base event can read the labels from `first_visible_label` on.
    pub(super) fn pattern(
        &mut self,
        pattern: &syntax::Pattern,
        first_visible_label: Option<usize>,
    ) -> Checked<Pattern> {
        let first_step = self.rule.steps.len();
        let checked = match &pattern.shape {
            Shape::Enclosed(inner) => self.pattern(inner, first_visible_label)?,
            Shape::Event { lead, condition, lasting, allowing, is_episode } => {
                let is_run = *is_episode || lasting.is_some();
                self.rule.first_visible_label = first_visible_label.filter(|_| !is_run);
                let step = self.step(lead, condition.as_ref())?;
                let lasting =
                    lasting.as_ref().map_or(Ok(Duration::ZERO), |it| self.duration(it))?;
                let allowing = allowing.as_ref().map(|it| self.within(it)).transpose()?;
                let (lead, vars, is_episode) = (step.lead, step.vars(), *is_episode);
                self.rule.steps.push(StepInfo { lead, vars, is_no: false, is_run, is_episode });
                if is_run {
                    Pattern::Run { step, lasting, is_episode, allowing }
                } else {
                    Pattern::Base(step)
                }
            }
            Shape::Sequence { parts, within } => self.sequence(parts, within, pattern.span)?,
            Shape::Chain { operator, operator_span, parts, within } => {
                let operator = self.operator(*operator, *operator_span, within.as_ref())?;
                let mut chain = self.pattern(&parts[0], None)?;
                for part in &parts[1..] {
                    let sides = [chain, self.pattern(part, None)?].into();
                    chain = match operator {
                        Some(operator) => Pattern::Pair { sides, operator },
                        None => Pattern::Either(sides),
                    };
                    self.warn_if_unrelated(&chain, *operator_span);
                }
                chain
            }
        };
        if let Some(label) = &pattern.label {
            self.add_label(label, first_step)?;
        }
        Ok(checked)
    }

    fn add_label(&mut self, label: &Name, first_step: usize) -> Checked<()> {
        // Under `times` the same label comes again, and names the last.
        let is_taken = self
            .rule
            .label(&label.text)
            .is_some_and(|it| self.rule.labels[it].0.span != label.span);
        if is_taken || self.rule.variable(&label.text).is_some() {
            return Err(Diagnostic::error(
                label.span,
                format!("this rule already uses the name {}", quote(&label.text)),
            )
            .help("give the label another name"));
        }
        let steps = (first_step..self.rule.steps.len()).filter(|&id| !self.rule.steps[id].is_no);
        self.rule.labels.push((label.clone(), steps.collect()));
        Ok(())
    }

    fn sequence(
        &mut self,
        written: &[syntax::Part],
        within: &Node,
        span: Span,
    ) -> Checked<Pattern> {
        let first_label = self.rule.labels.len();
        let mut parts = Vec::new();
        for part in written.iter().flat_map(|part| std::iter::repeat_n(part, part.times)) {
            let (steps, labels) = (self.rule.steps.len(), self.rule.labels.len());
            parts.push(Part {
                pattern: self.pattern(&part.pattern, Some(first_label))?,
                is_no: part.is_no,
            });
            if part.is_no {
                self.rule.steps[steps..].iter_mut().for_each(|step| step.is_no = true);
                self.rule.labels.truncate(labels);
            }
        }
        let sequence = Pattern::Sequence { parts, within: self.within(within)? };
        self.warn_if_unrelated(&sequence, span);
        Ok(sequence)
    }

    fn within(&mut self, node: &Node) -> Checked<Duration> {
        let (within, forget) = (self.duration(node)?, self.settings.forget);
        if within > forget {
            return Err(Diagnostic::error(
                node.span,
                format!("nothing is remembered for longer than `forget`, which is {forget}"),
            )
            .help(format!("put `set forget = {within}` after the rule's name")));
        }
        Ok(within)
    }

    /// `None` for `or`.
    fn operator(
        &mut self,
        written: syntax::Operator,
        span: Span,
        within: Option<&Node>,
    ) -> Checked<Option<Operator>> {
        let within = within.map(|node| self.within(node)).transpose()?;
        let mut operator = Operator { time: None, place: None, grid: None, within };
        match written {
            syntax::Operator::Or => return Ok(None),
            syntax::Operator::Time(relation) => operator.time = Some(relation),
            syntax::Operator::Place(relation) => {
                operator.place = Some(relation);
                operator.grid = self.grid_for_cells(span)?;
            }
            _ => {}
        }
        if within.is_none()
            && matches!(operator.time, Some(TimeRelation::Before | TimeRelation::After))
        {
            let forget = self.settings.forget;
            operator.within = Some(forget);
            let message = format!("with no `within`, this pairs events up to {forget} apart");
            self.report(
                Diagnostic::warning(span, message).help("add `within` after the last part"),
            );
        }
        Ok(Some(operator))
    }

    fn warn_if_unrelated(&mut self, pattern: &Pattern, span: Span) {
        let is_named =
            |step: &&Step| matches!(self.rule.variables[step.lead].domain, Domain::Named(_));
        if !matches!(pattern, Pattern::Either(_))
            && pattern.shared().is_empty()
            && !pattern.steps(true).iter().all(is_named)
        {
            let message = "these steps share no variable, so every agent is tried with every other, on one core";
            self.report(
                Diagnostic::warning(span, message)
                    .help("tie them to a zone, as in `a(in z) then b(in z)`"),
            );
        }
    }

    fn step(&mut self, name: &Name, condition: Option<&Node>) -> Checked<Step> {
        let lead = self.lead(name)?;
        if self.rule.steps.len() == MOST_STEPS {
            return Err(Diagnostic::error(
                name.span,
                format!("a rule has at most {MOST_STEPS} steps"),
            ));
        }
        let mut parts = Vec::from_iter(self.membership(lead, |term| term));
        parts.extend(condition.map(|node| self.condition(node, Scope::Step { lead })).transpose()?);
        let tied: Vars =
            parts.iter().flat_map(|part| Vec::from_iter(part.to_expr().vars())).collect();
        let kinds = tied
            .into_iter()
            .filter(|&var| !matches!(self.rule.variables[var].domain, Domain::Named(_)));
        parts.extend(
            kinds.filter_map(|var| self.membership(var, |term| Term::Partner(var, term.into()))),
        );
        let checked = if parts.len() == 1 { parts.remove(0) } else { Condition::Series(parts) };
        let expr = checked.to_expr();
        let span = condition.map_or(name.span, |node| node.span);
        if !self.rule.has_defaults
            && expr
                .conjuncts()
                .iter()
                .any(|it| matches!(it, Expr::Const(value) if *value != Value::Truth(true)))
        {
            self.report(Diagnostic::warning(span, "this is never true"));
        }
        Ok(Step {
            id: self.rule.steps.len(),
            lead,
            source: self.rule.source_of(lead),
            max_gap: self.settings.max_gap.min(self.settings.forget),
            condition: checked,
            ties: self.ties(&expr, span)?,
            leaves: requires(&expr, &[Probe::Exits]),
            arrives: requires(&expr, &[Probe::Enters, Probe::Crosses]),
        })
    }

    /// The test that an event is of a variable's kinds, or of its one agent.
    pub(super) fn membership(&self, var: Var, whose: impl Fn(Term) -> Term) -> Option<Condition> {
        let is = |attribute, collation, text: &str| {
            let subject = Expr::Leaf(whose(Term::Attribute(attribute)));
            Expr::Apply(Op::Compare(Comparison::Equal, collation), vec![subject, Expr::text(text)])
        };
        let variable = &self.rule.variables[var];
        let (expr, text) = match &variable.domain {
            Domain::Agents(kinds) if !kinds.is_empty() => {
                let tests = kinds.iter().map(|kind| is(Attribute::Kind, Collation::Letters, kind));
                (
                    Expr::Apply(Op::Or, tests.collect()),
                    format!("{} is {}", variable.name.text, kinds.join(" | ")),
                )
            }
            Domain::Named(id) => (is(Attribute::Id, Collation::Text, id), format!("id = {id:?}")),
            _ => return None,
        };
        Some(Condition::Test { operands: self.subject_of(var, &expr), expr, text })
    }

    fn lead(&self, name: &Name) -> Checked<Var> {
        let text = quote(&name.text);
        match self.rule.variable(&name.text) {
            Some(var) if self.rule.layer_of(var).is_none() => Ok(var),
            Some(_) => Err(Diagnostic::error(
                name.span,
                format!("{text} is a zone, and only agents have events"),
            )
            .help(format!("write `v(in {})`", name.text))),
            None => {
                let known = self.rule.owners().chain(self.agents.keys().map(String::as_str));
                Err(Diagnostic::error(name.span, format!("no variable or agent is named {text}"))
                    .help(format!("put `each {}` before `when`", name.text))
                    .suggest(&name.text, known, "here there are"))
            }
        }
    }

    pub(super) fn condition(&mut self, node: &Node, scope: Scope) -> Checked<Condition> {
        let Form::Logic(logic, parts) = &node.form else { return self.test(node, scope) };
        let parts = parts.iter().map(|part| self.condition(part, scope)).collect::<Checked<_>>()?;
        Ok(match logic {
            Logic::Series => Condition::Series(parts),
            Logic::Parallel => Condition::Parallel(parts),
            Logic::Choice => Condition::Choice(parts),
        })
    }
}
