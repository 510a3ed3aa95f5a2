//! `set`, and the constant quantities that declarations and clauses take.

use wayside_geo::sector::Lanes;
use wayside_model::suggest::quote;
use wayside_model::time::Duration;
use wayside_model::unit::Dimension;
use wayside_model::value::{Type, Value};

use super::Checker;
use super::values::Scope;
use crate::calendar::WallClock;
use crate::diagnostic::{Checked, Diagnostic};
use crate::expr::Expr;
use crate::net::History;
use crate::syntax::{Form, Node, Setting};

pub const NAMES: [&str; 9] = [
    "max_gap",
    "fresh",
    "range",
    "forget",
    "max_pending",
    "timezone",
    "lane_width",
    "alongside",
    "near",
];
/// Keeps every sum of times far from overflow.
const LONGEST: Duration = Duration(36_525 * Duration::DAY.0);

#[derive(Clone, Debug)]
pub struct Settings {
    pub max_gap: Duration,
    pub fresh: Option<Duration>,
    pub range: f64,
    pub forget: Duration,
    pub max_pending: usize,
    pub clock: WallClock,
    pub lanes: Lanes,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            max_gap: History::usual().max_gap,
            fresh: None,
            range: 300.0,
            forget: History::usual().forget,
            max_pending: 10_000,
            clock: WallClock::utc(),
            lanes: Lanes { width: 3.5, alongside: 5.0, near: 50.0 },
        }
    }
}

impl Checker<'_> {
    pub(super) fn apply_settings(&mut self, settings: &[Setting]) -> Checked<()> {
        for (index, Setting { name, value }) in settings.iter().enumerate() {
            if settings[..index].iter().any(|it| it.name.text.eq_ignore_ascii_case(&name.text)) {
                return Err(Diagnostic::error(
                    name.span,
                    format!("{} is set twice", quote(&name.text)),
                )
                .help("to set it for one rule, put the `set` right after that rule's name"));
            }
            match name.text.to_lowercase().as_str() {
                "max_gap" => self.settings.max_gap = self.positive_duration(value)?,
                "fresh" => self.settings.fresh = Some(self.duration(value)?),
                "range" => self.settings.range = self.length(value)?,
                "forget" => self.settings.forget = self.positive_duration(value)?,
                "max_pending" => self.settings.max_pending = most_pending(value)?,
                "timezone" => {
                    self.settings.clock = wall_clock(value)?;
                    self.names_timezone |= self.settings.clock.zone.iana_name() != Some("UTC");
                }
                "lane_width" => self.settings.lanes.width = self.length(value)?,
                "alongside" => self.settings.lanes.alongside = self.length(value)?,
                "near" => self.settings.lanes.near = self.length(value)?,
                _ => {
                    let message = format!("there is no setting {}", quote(&name.text));
                    let error = Diagnostic::error(name.span, message);
                    return Err(error.suggest(&name.text, NAMES, "the settings are"));
                }
            }
        }
        Ok(())
    }

    /// In base units.
    pub(super) fn constant(&mut self, node: &Node, dimension: Dimension) -> Checked<f64> {
        let value = self.value(node, Scope::Constant)?;
        match (&value.expr, value.ty) {
            (Expr::Const(Value::Number(number)), Type::Number(found))
                if found == dimension || value.is_zero() =>
            {
                Ok(*number)
            }
            _ => Err(self.wrong_type(node, &value, Type::Number(dimension))),
        }
    }

    fn amount(&mut self, node: &Node, dimension: Dimension) -> Checked<f64> {
        match self.constant(node, dimension)? {
            amount @ 0.0.. => Ok(amount),
            _ => Err(Diagnostic::error(node.span, "this cannot be negative")),
        }
    }

    pub(super) fn length(&mut self, node: &Node) -> Checked<f64> {
        match self.amount(node, Dimension::LENGTH)? {
            metres @ ..=1e9 => Ok(metres),
            _ => Err(Diagnostic::error(node.span, "this is more than a million kilometres")),
        }
    }

    pub(super) fn duration(&mut self, node: &Node) -> Checked<Duration> {
        match Duration::from_seconds(self.amount(node, Dimension::DURATION)?) {
            duration if duration <= LONGEST => Ok(duration),
            _ => Err(Diagnostic::error(node.span, "this is longer than 100 years")),
        }
    }

    pub(super) fn positive_duration(&mut self, node: &Node) -> Checked<Duration> {
        match self.duration(node)? {
            Duration::ZERO => Err(Diagnostic::error(node.span, "this must be at least 1 ms")),
            duration => Ok(duration),
        }
    }
}

fn most_pending(node: &Node) -> Checked<usize> {
    match node.form {
        Form::Number(count @ 1.0..=1e9, _) if count.fract() == 0.0 => Ok(count as usize),
        _ => Err(Diagnostic::error(
            node.span,
            "`max_pending` is a whole number from 1 to 1000000000",
        )),
    }
}

fn wall_clock(node: &Node) -> Checked<WallClock> {
    let name = if let Form::Text(name) = &node.form { name.as_str() } else { "" };
    WallClock::named(name).ok_or_else(|| {
        Diagnostic::error(node.span, "this is not the name of a time zone")
            .help("write a name from the IANA database in quotes, such as \"America/Chicago\"")
    })
}
