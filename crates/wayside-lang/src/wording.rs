//! The rule author's words for what a rule reads, and numbers as people write them.

use wayside_model::unit::Unit;
use wayside_model::value::Type;

use crate::expr::Expr;
use crate::program::Condition;
use crate::term::Term;

/// A value that a test reads, such as `b.speed`.
#[derive(Clone, Debug)]
pub struct Operand {
    pub text: String,
    pub expr: Expr<Term>,
    pub ty: Type,
    /// The one that the rule last used for such a quantity.
    pub unit: Option<Unit>,
}

/// A rule's `where` and `having`, term by term.
#[derive(Clone, Debug)]
pub struct Clauses {
    pub filter: Option<Condition>,
    pub having: Option<Condition>,
}

/// Such as "12,858".
pub fn grouped(count: u64) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// Such as "1 match" and "12,858 matches".
pub fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{} {}", grouped(count), if count == 1 { one } else { many })
}

/// To this many significant digits, but with all of its whole part.
pub fn rounded(number: f64, digits: usize) -> f64 {
    let whole = number.abs().max(1.0).log10() as usize + 1;
    format!("{number:.*e}", digits.max(whole) - 1).parse().unwrap_or(number)
}
