//! One rule: its variables, and the clauses around its pattern.

use std::collections::BTreeSet;
use std::sync::Arc;

use wayside_geo::layer::Layer;
use wayside_model::matches::ValueHeading;
use wayside_model::suggest::quote;
use wayside_model::time::{Duration, TimeForm};
use wayside_model::value::{Type, same_letters};

use super::declarations::declare;
use super::functions::MEASURES;

use super::values::{Scope, Typed};
use super::wording::Notes;
use super::{Area, Checker};
use crate::calendar::Windows;
use crate::content_hash;
use crate::diagnostic::{Checked, Diagnostic, Span};
use crate::expr::Expr;
use crate::program::{Expectation, Grouping, Pattern, Rule, Schedule, Vars};
use crate::syntax::{self, Form, Name, Node, Shape};
use crate::term::{Attribute, Fold, StepId, Term, Var};

const MOST_VARIABLES: usize = 32;
/// The longest chain of rules that read rules.
const DEEPEST_SOURCE: usize = 64;

#[derive(Clone)]
pub enum Domain {
    /// Of these kinds, or of any if there are none.
    Agents(Vec<String>),
    Named(String),
    Matches(Arc<Rule>),
    Zones(Arc<Layer>),
}

pub struct Variable {
    pub name: Name,
    pub domain: Domain,
}

pub struct StepInfo {
    pub lead: Var,
    pub vars: Vars,
    pub is_no: bool,
    pub is_run: bool,
    pub is_episode: bool,
}

/// What is known of the rule being checked.
#[derive(Default)]
pub struct RuleScope {
    pub variables: Vec<Variable>,
    pub steps: Vec<StepInfo>,
    pub labels: Vec<(Name, Vec<StepId>)>,
    pub first_visible_label: Option<usize>,
    pub emitted: Vec<ValueHeading>,
    /// Directly under `is missing`.
    pub allows_loc: bool,
    /// Inside `given`, where a column that the input lacks is no error.
    pub is_optional: bool,
    /// `given` has been used, which may make a branch constant on purpose.
    pub has_defaults: bool,
    pub depth: usize,
    pub work: usize,
    pub notes: Notes,
}

impl RuleScope {
    pub fn variable(&self, name: &str) -> Option<Var> {
        self.variables.iter().position(|it| it.name.text == name)
    }

    pub fn label(&self, name: &str) -> Option<usize> {
        self.labels.iter().rposition(|it| it.0.text == name)
    }

    /// The names that can stand before a dot.
    pub fn owners(&self) -> impl Iterator<Item = &str> {
        let labels = self.labels.iter().map(|it| &it.0);
        self.variables.iter().map(|it| &it.name).chain(labels).map(|name| name.text.as_str())
    }

    pub fn is_owner(&self, name: &str) -> bool {
        self.owners().any(|it| it == name)
    }

    pub fn layer_of(&self, var: Var) -> Option<&Arc<Layer>> {
        if let Domain::Zones(layer) = &self.variables[var].domain { Some(layer) } else { None }
    }

    pub fn source_of(&self, var: Var) -> Option<Arc<Rule>> {
        if let Domain::Matches(rule) = &self.variables[var].domain {
            Some(rule.clone())
        } else {
            None
        }
    }

    pub fn reads_only_input(&self) -> bool {
        (0..self.variables.len()).all(|var| self.source_of(var).is_none())
    }

    fn apart(&self) -> Vec<(Var, Var)> {
        let pairs = (0..self.variables.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
        let share_a_source =
            |&(a, b): &(Var, Var)| match (&self.variables[a].domain, &self.variables[b].domain) {
                (Domain::Agents(_) | Domain::Named(_), Domain::Agents(_) | Domain::Named(_)) => {
                    true
                }
                (Domain::Matches(a), Domain::Matches(b)) => Arc::ptr_eq(a, b),
                (Domain::Zones(a), Domain::Zones(b)) => Arc::ptr_eq(a, b),
                _ => false,
            };
        pairs.filter(share_a_source).collect()
    }
}

impl Checker<'_> {
    pub(super) fn check_rules(&mut self, written: Vec<syntax::Rule>) -> Vec<Arc<Rule>> {
        if written.is_empty() {
            let error = Diagnostic::error(Span::default(), "there is no rule in this file");
            self.report(error.help("a rule looks like `rule fast each v when v(speed > 50 km/h)`"));
        }
        self.rule_names = written.iter().map(|rule| rule.name.text.clone()).collect();
        let (file_settings, mut rules) = (self.settings.clone(), Vec::new());
        let sources = written.iter().flat_map(|it| &it.variables).flat_map(|it| &it.sources);
        let read: BTreeSet<&str> = sources.map(|it| it.text.as_str()).collect();
        let unread =
            written.iter().filter(|it| it.is_hidden && !read.contains(it.name.text.as_str()));
        let unread = Vec::from_iter(unread.map(|rule| rule.name.span));
        // Each is freed once it is checked, to make room for what it became.
        for rule in written {
            (self.settings, self.rule) = (file_settings.clone(), RuleScope::default());
            let mut sources = rule.variables.iter().flat_map(|variable| &variable.sources);
            let reads_broken_rule =
                sources.any(|name| matches!(self.rules.get(&name.text), Some(None)));
            let checked =
                if reads_broken_rule { None } else { self.attempt(|it| it.check_rule(&rule)) };
            let checked = checked.map(Arc::new);
            rules.extend(checked.clone());
            self.attempt(|it| declare(&mut it.rules, &rule.name, checked));
        }
        for span in unread {
            self.report(Diagnostic::warning(span, "no rule reads this hidden rule"));
        }
        rules
    }

    fn check_rule(&mut self, rule: &syntax::Rule) -> Checked<Rule> {
        self.apply_settings(&rule.settings)?;
        self.declare_variables(rule)?;
        let pattern = self.pattern(&rule.pattern, None)?;
        let used: Vars = self.rule.steps.iter().flat_map(|step| step.vars.clone()).collect();
        if let Some(unused) = (0..self.rule.variables.len()).find(|var| !used.contains(var)) {
            let name = &self.rule.variables[unused].name;
            return Err(Diagnostic::error(
                name.span,
                format!("{} is not used in `when`", quote(&name.text)),
            )
            .help("use it in a step, or take it out of `each`"));
        }
        let source_depth = pattern
            .steps(true)
            .iter()
            .flat_map(|step| step.sources())
            .map(|source| source.source_depth + 1)
            .max();
        if source_depth > Some(DEEPEST_SOURCE) {
            let message = format!("rules can read rules only {DEEPEST_SOURCE} levels deep");
            return Err(Diagnostic::error(rule.name.span, message));
        }
        let filter = rule.filter.as_ref().map(|node| self.truth(node, Scope::Match)).transpose()?;
        let emits = if rule.is_statement { self.whole_event() } else { self.emits(&rule.emits)? };
        let grouping = rule
            .grouping
            .as_ref()
            .map(|(keys, every)| self.grouping(keys, every, &pattern, &emits));
        self.rule.emitted = emits.iter().map(|(heading, _)| heading.clone()).collect();
        let mut checked = Rule {
            name: rule.name.text.clone(),

            is_hidden: rule.is_hidden,
            is_counted: false,
            variables: self.rule.variables.iter().map(|it| it.name.text.clone()).collect(),
            apart: self.rule.apart(),
            pattern,
            filter,
            grouping: grouping.transpose()?,
            emits,
            having: rule.having.as_ref().map(|node| self.truth(node, Scope::Having)).transpose()?,
            cooldown: None,
            forget: self.settings.forget,
            max_pending: self.settings.max_pending,
            source_depth: source_depth.unwrap_or(0),
            clauses: self.clauses(rule)?,
        };
        self.warn_of_silence(rule, &checked);
        checked.cooldown =
            rule.cooldown.as_ref().map(|it| self.cooldown(it, &checked)).transpose()?;
        Ok(checked)
    }

    fn declare_variables(&mut self, rule: &syntax::Rule) -> Checked<()> {
        for syntax::Variable { name, sources } in &rule.variables {
            if self.rule.variable(&name.text).is_some() {
                return Err(Diagnostic::error(
                    name.span,
                    format!("{} is declared twice", quote(&name.text)),
                ));
            }
            let domain = self.domain(sources)?;
            self.rule.variables.push(Variable { name: name.clone(), domain });
        }
        let mut leads = Vec::new();
        gather_agents(&rule.pattern, &|name| !self.areas.contains_key(&name.text), &mut leads);
        let mut named: Vec<_> =
            leads.iter().filter_map(|&it| Some((self.agents.get(&it.text)?.clone(), it))).collect();
        named.sort_by_key(|((position, _), _)| *position);
        for ((_, id), name) in named {
            if self.rule.variable(&name.text).is_none() {
                self.expect(Expectation::Agent(id.as_str().into()), name.span);
                self.rule
                    .variables
                    .push(Variable { name: name.clone(), domain: Domain::Named(id) });
            }
        }
        if self.rule.variables.len() > MOST_VARIABLES {
            return Err(Diagnostic::error(
                rule.name.span,
                format!("a rule has at most {MOST_VARIABLES} variables"),
            ));
        }
        Ok(())
    }

    fn domain(&mut self, sources: &[Name]) -> Checked<Domain> {
        for name in sources {
            let domain = match (self.areas.get(&name.text), self.rules.get(&name.text)) {
                (Some(Area::Layer(layer)), _) => Domain::Zones(layer.clone()),
                (_, Some(Some(rule))) => Domain::Matches(rule.clone()),
                (area, _) => {
                    self.need_kinds(name).map_err(|error| match area {
                        Some(_) => error.help(format!(
                            "a region needs no variable: write `v(in {})`",
                            name.text
                        )),
                        None if self.rule_names.contains(&name.text) => {
                            error.help("a rule can read only the rules above it")
                        }
                        None => {
                            let known =
                                self.areas.keys().chain(self.rules.keys()).map(String::as_str);
                            error.suggest(
                                &name.text,
                                known,
                                "a source can also be a layer or an earlier rule:",
                            )
                        }
                    })?;
                    self.expect(Expectation::Kind(name.text.as_str().into()), name.span);
                    continue;
                }
            };
            if sources.len() > 1 {
                return Err(Diagnostic::error(name.span, "only kinds can be joined with `|`")
                    .help("give each layer or rule a variable of its own, and join the steps with `or`"));
            }
            return Ok(domain);
        }
        Ok(Domain::Agents(sources.iter().map(|name| name.text.clone()).collect()))
    }

    pub(super) fn need_subject(&self, var: Var, name: &Name) -> Checked<()> {
        if self.rule.steps.iter().any(|step| !step.is_no && step.vars.contains(&var)) {
            return Ok(());
        }
        let message = format!("only a `no` step uses {}, so a match has none", quote(&name.text));
        Err(Diagnostic::error(name.span, message))
    }

    fn emits(&mut self, written: &[syntax::Emit]) -> Checked<Vec<(ValueHeading, Expr<Term>)>> {
        let mut emits: Vec<(ValueHeading, Expr<Term>)> = Vec::new();
        for syntax::Emit { name, value: node, unit } in written {
            let is_repeated = emits.iter().any(|it| same_letters(&it.0.name, &name.text));
            if is_repeated || self.rule.variable(&name.text).is_some() {
                return Err(Diagnostic::error(
                    name.span,
                    format!("this rule already uses the name {}", quote(&name.text)),
                )
                .help("give the value another name"));
            }
            let value = self.value(node, Scope::Match)?;
            if let Some((unit, _)) =
                unit.filter(|(unit, _)| value.ty != Type::Number(unit.dimension))
            {
                return Err(self.wrong_type(node, &value, Type::Number(unit.dimension)));
            }
            let Typed { expr, ty } = value;
            emits.push((
                ValueHeading { name: name.text.clone(), ty, unit: unit.map(|it| it.0) },
                expr,
            ));
        }
        Ok(emits)
    }

    /// The values of a STEIM statement.
    fn whole_event(&self) -> Vec<(ValueHeading, Expr<Term>)> {
        let columns = self.schema.columns.iter().filter(|column| !column.is_coordinate);
        let emit = |name: &String| {
            let field = Expr::attribute(Attribute::Field(name.to_lowercase().into()));
            let heading = ValueHeading { name: name.clone(), ty: Type::Raw, unit: None };
            (heading, Expr::Leaf(Term::Over(Fold::Latest, vec![(0, field)])))
        };
        columns.map(|column| emit(&column.name)).collect()
    }

    fn grouping(
        &mut self,
        keys: &[Node],
        every: &Node,
        pattern: &Pattern,
        emits: &[(ValueHeading, Expr<Term>)],
    ) -> Checked<Grouping> {
        let (mut vars, mut values) = (Vars::new(), Vec::new());
        for key in keys {
            if let Some((name, var)) =
                key.name().and_then(|it| Some((it, self.rule.variable(&it.text)?)))
            {
                self.need_subject(var, name)?;
                vars.insert(var);
                continue;
            }
            let value = self.value(key, Scope::Match)?.expr;
            let is_varied = !matches!(value, Expr::Const(_));
            if is_varied && !emits.iter().any(|(_, it)| content_hash(it) == content_hash(&value)) {
                let warning =
                    Diagnostic::warning(key.span, "the matches will not say which group they are");
                self.report(
                    warning.help(format!("emit it too: `emit name = {}`", self.text(key.span))),
                );
            }
            values.push(value);
        }
        let every = self.positive_duration(every)?;
        let is_local = every.0 % Duration::DAY.0 == 0 && self.schema.time == TimeForm::Calendar;
        let windows = Windows { every, clock: is_local.then(|| self.settings.clock.clone()) };
        let upstream = match pattern {
            Pattern::Base(step) => step.source.as_ref().and_then(|rule| rule.schedule()),
            _ => None,
        };
        let schedule = Schedule { windows, upstream: upstream.cloned().map(Box::new) };
        Ok(Grouping { vars: vars.into_iter().collect(), values, schedule })
    }
}

/// The names that stand where an agent could. `may_be_agent` judges those where a place could too.
fn gather_agents<'a>(
    pattern: &'a syntax::Pattern,
    may_be_agent: &impl Fn(&Name) -> bool,
    names: &mut Vec<&'a Name>,
) {
    let mut gather = |inner| gather_agents(inner, may_be_agent, names);
    match &pattern.shape {
        Shape::Enclosed(inner) => gather(inner),
        Shape::Sequence { parts, .. } => parts.iter().for_each(|it| gather(&it.pattern)),
        Shape::Chain { parts, .. } => parts.iter().for_each(gather),
        Shape::Event { lead, condition, .. } => {
            names.push(lead);
            let mut nodes = Vec::from_iter(condition);
            while let Some(node) = nodes.pop() {
                let children = node.children();
                let named = children.iter().filter_map(|child| child.name());
                match &node.form {
                    Form::Member(..) => names.extend(named),
                    Form::Relation { owner, .. } => {
                        names.extend(named.filter(|it| may_be_agent(it)).chain(owner))
                    }
                    Form::Call { name, .. } if MEASURES.iter().any(|it| name.is(it)) => {
                        names.extend(named.filter(|it| may_be_agent(it)));
                    }
                    _ => {}
                }
                nodes.extend(children);
            }
        }
    }
}
