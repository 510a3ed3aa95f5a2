//! What a name means: an attribute of an event, a column, a zone's property or an emitted value.

use wayside_model::schema::{Measure, PlaceForm};
use wayside_model::suggest::quote;
use wayside_model::time::TimeForm;
use wayside_model::unit::Dimension;
use wayside_model::value::Type;

use super::declarations::position_of;
use super::{Area, Checker};

use super::values::{Scope, Typed};
use crate::diagnostic::{Checked, Diagnostic};
use crate::expr::{Expr, Op};
use crate::program::{Expectation, Rule};
use crate::syntax::{Form, Name, Node};
use crate::term::{Attribute, Property, Term, Var};

pub const BUILT_IN: [&str; 10] = [
    "id",
    "kind",
    "speed",
    "heading",
    "accel",
    "length",
    "width",
    "direction",
    "weekday",
    "duration",
];

fn attribute(attribute: Attribute, ty: Type) -> Typed {
    Typed::leaf(Term::Attribute(attribute), ty)
}

impl Checker<'_> {
    pub(super) fn bare_name(&mut self, node: &Node, name: &Name, scope: Scope) -> Checked<Typed> {
        match scope {
            Scope::Step { lead } | Scope::Event { lead, .. } => self.attribute_of(lead, name),
            Scope::Match if name.is("duration") => {
                Ok(Typed::leaf(Term::Duration, Type::Number(Dimension::DURATION)))
            }
            Scope::Match => self.at_last_event(node),
            Scope::Having => {
                let names = self.rule.emitted.iter().map(|it| it.name.as_str());
                let index = position_of(names.clone(), &name.text).ok_or_else(|| {
                    out_of_scope(node, scope).suggest(&name.text, names, "this rule emits")
                })?;
                Ok(Typed::leaf(Term::Emitted(index), self.rule.emitted[index].ty))
            }
            Scope::Constant => Err(out_of_scope(node, scope)),
        }
    }

    pub(super) fn member(
        &mut self,
        node: &Node,
        owner: &Node,
        name: &Name,
        scope: Scope,
    ) -> Checked<Typed> {
        let time_owner = match &owner.form {
            Form::Name(it) if it.is("time") && !self.rule.is_owner(&it.text) => Some(None),
            Form::Member(owner, it) if it.is("time") => owner.name().map(Some),
            _ => None,
        };
        if let Some(owner) = time_owner {
            let end = match name {
                _ if name.is("start") => Attribute::Start,
                _ if name.is("end") => Attribute::End,
                _ => return Err(Diagnostic::error(name.span, "a time has only `start` and `end`")),
            };
            return Ok(self
                .on_another_event(node, owner, scope)?
                .unwrap_or(attribute(end, Type::Instant)));
        }
        let Some(owner) = owner.name().filter(|it| self.rule.is_owner(&it.text)) else {
            return Err(self.unknown_owner(node));
        };
        if let Some(var) = self.rule.variable(&owner.text) {
            let is_lead =
                matches!(scope, Scope::Step { lead } | Scope::Event { lead, .. } if lead == var);
            let is_subject = self.rule.layer_of(var).is_some() || (name.is("id") && !is_lead);
            if is_subject && !matches!(scope, Scope::Constant | Scope::Having) {
                return self.of_subject(var, owner, name, scope);
            }
        }
        match (self.on_another_event(node, Some(owner), scope)?, scope) {
            (Some(elsewhere), _) => Ok(elsewhere),
            (None, Scope::Step { lead } | Scope::Event { lead, .. }) => {
                self.attribute_of(lead, name)
            }
            (None, _) => Err(out_of_scope(node, scope)),
        }
    }

    fn unknown_owner(&self, node: &Node) -> Diagnostic {
        let mut root = node;
        while let Form::Member(owner, _) = &root.form {
            root = owner;
        }
        let Some(name) = root.name().filter(|it| !self.rule.is_owner(&it.text)) else {
            return Diagnostic::error(node.span, "this has no parts to name with a dot");
        };
        let error = Diagnostic::error(
            name.span,
            format!("no variable or earlier label is named {}", quote(&name.text)),
        );
        if let Some(Area::Layer(_)) = self.areas.get(&name.text) {
            return error.help(format!(
                "it is a whole layer; for one zone of it, put `z: {}` after `each`",
                name.text
            ));
        }
        let path = self.text(node.span);
        let error = match self.schema.open || self.has_column(path) {
            true => error.fix(
                node.span,
                format!("`{path}`"),
                "a column with a dot in its name goes in backticks",
            ),
            false => error,
        };
        error.suggest(&name.text, self.rule.owners(), "this rule has")
    }

    fn of_subject(&mut self, var: Var, owner: &Name, name: &Name, scope: Scope) -> Checked<Typed> {
        if scope == Scope::Match {
            self.need_subject(var, owner)?;
        }
        let Some(layer) = self.rule.layer_of(var).filter(|_| !name.is("id")) else {
            return Ok(Typed::leaf(Term::Subject(var), Type::Text));
        };
        let names = layer.property_names.iter().map(String::as_str);
        let index = position_of(names.clone(), &name.text).ok_or_else(|| {
            Diagnostic::error(name.span, format!("no zone has the property {}", quote(&name.text)))
                .suggest(&name.text, names.chain(["id"]), "the zones have")
        })?;
        Ok(Typed::leaf(Term::Property(Property { var, layer: layer.clone(), index }), Type::Raw))
    }

    fn attribute_of(&mut self, lead: Var, name: &Name) -> Checked<Typed> {
        let source = self.rule.source_of(lead);
        if let Some(field) = source.as_ref().and_then(|rule| field_of_match(rule, name)) {
            return Ok(field);
        }
        let has_column = source.is_none() && self.has_column(&name.text);
        let lower = name.text.to_lowercase();
        let coordinate = |form| !self.knows_input || self.schema.place == form;
        let plain = Type::Number(Dimension::PLAIN);
        if let Some(&measure) =
            Measure::ALL.iter().find(|it| it.name() == lower && source.is_none())
        {
            return self.measure(measure, name);
        }
        Ok(match lower.as_str() {
            "id" => attribute(Attribute::Id, Type::Text),
            "kind" if self.rule.is_optional && (source.is_some() || !self.schema.kinds) => {
                Typed::missing(Type::Kind)
            }
            "kind" if source.is_none() => {
                self.need_kinds(name).map(|()| attribute(Attribute::Kind, Type::Kind))?
            }
            "x" if coordinate(PlaceForm::Metres) => attribute(Attribute::X, plain),
            "y" if coordinate(PlaceForm::Metres) => attribute(Attribute::Y, plain),
            "lon" if coordinate(PlaceForm::Degrees) => attribute(Attribute::X, plain),
            "lat" if coordinate(PlaceForm::Degrees) => attribute(Attribute::Y, plain),
            "direction" | "weekday"
                if !name.is_quoted && (lower == "weekday" || source.is_none()) =>
            {
                if has_column {
                    let message =
                        format!("this is the built-in `{lower}`, and not the input's column");
                    let warning = Diagnostic::warning(name.span, message);
                    self.report(warning.fix(
                        name.span,
                        format!("`{lower}`"),
                        "for the column, use backticks",
                    ));
                }
                if lower == "direction" {
                    let heading = self.measure(Measure::Heading, name)?;
                    return Ok(Typed::of(Op::Direction, [heading.expr], Type::Direction));
                }
                self.need_time_form(TimeForm::Calendar, name.span)?;
                let clock = self.settings.clock.clone();
                Typed::of(Op::Weekday(clock), [Expr::attribute(Attribute::Start)], Type::Weekday)
            }
            "duration" if !name.is_quoted && !has_column => {
                let millis = Expr::Apply(
                    Op::Subtract,
                    [Attribute::End, Attribute::Start].map(Expr::attribute).into(),
                );
                Typed::of(
                    Op::Divide,
                    [millis, Expr::number(1000.0)],
                    Type::Number(Dimension::DURATION),
                )
            }
            "time" if !name.is_quoted => {
                return Err(Diagnostic::error(
                    name.span,
                    "`time` is an interval, and not one value",
                )
                .help("test it with a relation: `time after 7:00`, `time during (7:00, 9:30)`")
                .help("its ends are `time.start` and `time.end`"));
            }
            "loc" if !name.is_quoted && self.rule.allows_loc => {
                attribute(Attribute::Located, Type::Truth)
            }
            "loc" if !name.is_quoted => {
                return Err(Diagnostic::error(name.span, "`loc` is a place, and not one value")
                    .help("test it with a relation, as in `loc in depot`; every match has its location anyway"));
            }
            _ => match &source {
                Some(_) if self.rule.is_optional => Typed::missing(Type::Raw),
                Some(rule) => {
                    let emitted = rule.emits.iter().map(|it| it.0.name.as_str());
                    let known = emitted
                        .chain(rule.variables.iter().map(String::as_str))
                        .chain(["id", "duration"]);
                    let message =
                        format!("the matches of `{}` have no {}", rule.name, quote(&name.text));
                    let error = Diagnostic::error(name.span, message).suggest(
                        &name.text,
                        known,
                        "they have",
                    );
                    return Err(error.help(format!(
                        "a match has only what its rule emits: add `emit {0} = {0}` there",
                        name.text
                    )));
                }
                None if !has_column && self.rule.is_owner(&name.text) => {
                    let error = Diagnostic::error(
                        name.span,
                        format!("{} is not a value", quote(&name.text)),
                    );
                    return Err(error.fix(
                        name.span.just_after(),
                        ".id",
                        "name one of its attributes",
                    ));
                }
                None => self.column(name)?,
            },
        })
    }

    fn measure(&self, measure: Measure, name: &Name) -> Checked<Typed> {
        let reports = |measure: Measure| self.schema.reports[measure as usize];
        let is_known = match measure {
            Measure::Length | Measure::Width => true,
            Measure::Accel => reports(measure) || reports(Measure::Speed),
            _ => reports(measure),
        };
        if !is_known && !self.schema.place.has_points() {
            let role = measure.name();
            let message = format!("the input has no {role}, and no points to derive it from");
            return Err(Diagnostic::error(name.span, message)
                .help(format!("name its column with `--column {role}=NAME`")));
        }
        Ok(attribute(Attribute::Measure(measure), Type::Number(measure.dimension())))
    }

    pub(super) fn need_kinds(&self, name: &Name) -> Checked<()> {
        if self.schema.kinds {
            return Ok(());
        }
        Err(Diagnostic::error(
            name.span,
            format!("{} needs a kind for each event, but the input has none", quote(&name.text)),
        )
        .help("name the column of kinds with `--column kind=NAME`"))
    }

    pub(super) fn has_column(&self, name: &str) -> bool {
        position_of(self.schema.columns.iter().map(|column| column.name.as_str()), name).is_some()
    }

    pub(super) fn column(&mut self, name: &Name) -> Checked<Typed> {
        let field = wayside_model::Text::from(name.text.to_lowercase());
        if self.rule.is_optional {
            if !self.schema.open && !self.has_column(&name.text) {
                return Ok(Typed::missing(Type::Raw));
            }
        } else if self.schema.open {
            self.expect(Expectation::Field(field.clone()), name.span);
        } else if !self.has_column(&name.text) {
            let columns = self.schema.columns.iter().map(|column| column.name.as_str());
            let known = columns.chain(BUILT_IN.into_iter().filter(|it| !self.has_column(it)));
            let error = Diagnostic::error(
                name.span,
                format!("the input has no column {}", quote(&name.text)),
            );
            return Err(error.suggest(&name.text, known, "an event has"));
        }
        Ok(attribute(Attribute::Field(field), Type::Raw))
    }
}

fn field_of_match(rule: &Rule, name: &Name) -> Option<Typed> {
    let field = |index: usize| Expr::attribute(Attribute::Field(Rule::field_name(index).into()));
    if let Some(index) = position_of(rule.emits.iter().map(|it| it.0.name.as_str()), &name.text) {
        let (ty, text) = (rule.emits[index].0.ty, field(rule.variables.len() + index));
        return Some(match ty {
            Type::Number(_) | Type::Instant => Typed::of(Op::ParseNumber, [text], ty),
            Type::Truth => Typed::of(Op::ParseTruth, [text], ty),
            _ => Typed { expr: text, ty },
        });
    }
    let var = position_of(rule.variables.iter().map(String::as_str), &name.text)?;
    rule.subjects().contains(&var).then(|| Typed { expr: field(var), ty: Type::Text })
}

pub(super) fn out_of_scope(node: &Node, scope: Scope) -> Diagnostic {
    match scope {
        Scope::Having => {
            Diagnostic::error(node.span, "`having` reads only the names that the rule emits")
                .help("emit this value under a name, and test that name")
        }
        _ => Diagnostic::error(node.span, "expected a constant, such as `10 s` or `25 m`"),
    }
}
