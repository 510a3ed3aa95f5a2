//! STEIM's equivalent rate of a net whose transitions take exponential times.

use clap::ValueEnum;
use wayside_lang::expr::Expr;
use wayside_lang::program::{Condition, Pattern, Rule};
use wayside_lang::term::{Attribute, Term};
use wayside_model::schema::Measure;
use wayside_model::suggest::quote;

/// Past this many branches the formula has too many terms, and the same mean is integrated.
const MOST_SUMMED: usize = 12;
const DEEPEST: usize = 64;

#[derive(Clone, Debug)]
pub enum RateNet {
    Transition(f64),
    Series(Vec<RateNet>),
    Parallel(Vec<RateNet>),
    /// With how often each branch is taken, in any unit.
    Choice(Vec<(f64, RateNet)>),
}

/// What a test reads, which sets its rate.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Kind {
    Place,
    Time,
    Other,
    Speed,
    Id,
}

/// By kind. The five rates are the paper's, and which kind has which is our choice.
pub const USUAL_RATES: [f64; 5] = [3.0, 6.0, 12.0, 20.0, 26.0];

impl RateNet {
    pub fn rate(&self) -> f64 {
        1.0 / match self {
            RateNet::Transition(rate) => 1.0 / rate,
            RateNet::Series(parts) => parts.iter().map(|it| 1.0 / it.rate()).sum(),
            RateNet::Parallel(parts) => slowest(&Vec::from_iter(parts.iter().map(RateNet::rate))),
            RateNet::Choice(parts) => {
                let all: f64 = parts.iter().map(|it| it.0).sum();
                parts.iter().map(|(weight, it)| weight / all / it.rate()).sum()
            }
        }
    }

    /// `None` unless the rule judges one event at a time, by that event alone.
    pub fn of_rule(rule: &Rule, rates: &[f64; 5]) -> Option<RateNet> {
        let Pattern::Base(step) = &rule.pattern else { return None };
        let waits = rule.grouping.is_some() || rule.cooldown.is_some() || step.source.is_some();
        let is_plain =
            !waits && !step.condition.needs_others() && !step.condition.tests().is_empty();
        is_plain.then(|| RateNet::of_condition(&step.condition, rates))
    }

    fn of_condition(condition: &Condition, rates: &[f64; 5]) -> RateNet {
        let each = |parts: &[Condition]| {
            Vec::from_iter(parts.iter().map(|it| RateNet::of_condition(it, rates)))
        };
        match condition {
            Condition::Test { expr, .. } => RateNet::Transition(rates[kind(expr) as usize]),
            Condition::Series(parts) => RateNet::Series(each(parts)),
            Condition::Parallel(parts) => RateNet::Parallel(each(parts)),
            Condition::Choice(parts) => {
                RateNet::Choice(each(parts).into_iter().map(|it| (1.0, it)).collect())
            }
        }
    }

    /// Rates joined as a statement joins tests, as in `3 ; (6 || 12) ; (0.9: 20 + 0.1: 26)`.
    pub fn parse(text: &str) -> Result<RateNet, String> {
        let mut reader = Reader(text);
        let net = reader.choice(0)?;
        if reader.0.trim().is_empty() { Ok(net) } else { Err(reader.expected("`;`, `||` or `+`")) }
    }
}

fn kind(test: &Expr<Term>) -> Kind {
    match test.leaves().first() {
        Some(Term::Place(_) | Term::Touches(..) | Term::Ray(_)) => Kind::Place,
        Some(Term::Attribute(Attribute::Start | Attribute::End)) => Kind::Time,
        Some(Term::Attribute(Attribute::Measure(Measure::Speed))) => Kind::Speed,
        Some(Term::Attribute(Attribute::Id)) => Kind::Id,
        _ => Kind::Other,
    }
}

/// The mean of the longest of exponential times with these rates.
fn slowest(rates: &[f64]) -> f64 {
    if rates.len() <= MOST_SUMMED {
        let term = |subset: u32| {
            let sum: f64 =
                (0..rates.len()).filter(|it| subset >> it & 1 == 1).map(|it| rates[it]).sum();
            (if subset.count_ones() % 2 == 1 { 1.0 } else { -1.0 }) / sum
        };
        return (1..1 << rates.len()).map(term).sum();
    }
    // The chance that some branch is not done, over a logarithmic scale of time.
    const STEP: f64 = 0.01;
    let least = rates.iter().copied().fold(f64::INFINITY, f64::min);
    let times = (-3000..500).map(|it| (f64::from(it) * STEP).exp() / least);
    let unfinished =
        |time: f64| 1.0 - rates.iter().map(|rate| -(-rate * time).exp_m1()).product::<f64>();
    times.map(|time| unfinished(time) * time * STEP).sum()
}

struct Reader<'a>(&'a str);

impl Reader<'_> {
    fn eat(&mut self, sign: &str) -> bool {
        self.0.trim_start().strip_prefix(sign).map(|rest| self.0 = rest).is_some()
    }

    fn expected(&self, what: &str) -> String {
        match self.0.trim() {
            "" => format!("expected {what} at the end"),
            rest => format!("expected {what} at {}", quote(rest)),
        }
    }

    fn number(&mut self) -> Result<f64, String> {
        let text = self.0.trim_start();
        let (digits, rest) = text.split_at(
            text.find(|it: char| !it.is_ascii_digit() && it != '.').unwrap_or(text.len()),
        );
        let number = super::positive(digits).map_err(|_| self.expected("a rate above 0"))?;
        self.0 = rest;
        Ok(number)
    }

    fn choice(&mut self, depth: usize) -> Result<RateNet, String> {
        let (mut branches, mut weights) = (Vec::new(), 0);
        while branches.is_empty() || self.eat("+") {
            let mut ahead = Reader(self.0);
            let weight =
                ahead.number().ok().filter(|_| ahead.eat(":")).inspect(|_| self.0 = ahead.0);
            weights += usize::from(weight.is_some());
            branches.push((weight.unwrap_or(1.0), self.parallel(depth)?));
        }
        match weights == 0 || weights == branches.len() {
            true => Ok(RateNet::Choice(branches)),
            false => Err("give every branch of a choice a weight, or none".into()),
        }
    }

    fn parallel(&mut self, depth: usize) -> Result<RateNet, String> {
        let mut parts = Vec::new();
        while parts.is_empty() || self.eat("||") || self.eat("‖") {
            let mut series = Vec::new();
            while series.is_empty() || self.eat(";") {
                series.push(self.one(depth)?);
            }
            parts.push(RateNet::Series(series));
        }
        Ok(RateNet::Parallel(parts))
    }

    fn one(&mut self, depth: usize) -> Result<RateNet, String> {
        if !self.eat("(") {
            return self.number().map(RateNet::Transition);
        }
        if depth == DEEPEST {
            return Err(format!("a net nests at most {DEEPEST} deep"));
        }
        let inner = self.choice(depth + 1)?;
        if self.eat(")") { Ok(inner) } else { Err(self.expected("`)`")) }
    }
}
