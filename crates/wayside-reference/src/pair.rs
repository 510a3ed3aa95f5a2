//! Complex events: every pair that satisfies an operator, and `or`.

use std::collections::BTreeSet;

use wayside_geo::grid::with_cells;
use wayside_lang::program::{Operator, Pattern};
use wayside_model::location::Location;
use wayside_model::matches::Turn;

use crate::found::{Found, Piece};
use crate::pattern::{Demands, Search};

impl<'a> Search<'a> {
    pub fn pairs(
        &self,
        sides: &[Pattern; 2],
        operator: &Operator,
        demands: &Demands,
    ) -> Option<Vec<Found<'a>>> {
        let mut lefts = self.matches(&sides[0], &demands.on_parts())?;
        let rights = self.matches(&sides[1], &demands.on_parts())?;
        // Of two pairs with the same parts, the one with the earlier left part stays.
        lefts.sort_by_key(|left| (left.at, left.last));
        let (mut pairs, mut seen) = (Vec::new(), BTreeSet::new());
        for left in &lefts {
            self.spend(rights.len())?;
            for right in rights.iter().filter(|right| self.go_together(left, right, operator)) {
                let pair = paired(left, right);
                if self.keeps_apart(&pair.binding, demands)
                    && demands.passes(&pair)
                    && seen.insert(pair.identity())
                {
                    pairs.push(pair);
                }
            }
        }
        Some(pairs)
    }

    fn go_together(&self, left: &Found, right: &Found, operator: &Operator) -> bool {
        left.agrees_with(right)
            && operator.allows(left.stamp, right.stamp)
            && left.at.max(right.at) - left.at.min(right.at) <= self.rule.forget
            && are_placed(&left.location, &right.location, operator)
    }

    pub fn either(&self, sides: &[Pattern; 2], demands: &Demands) -> Option<Vec<Found<'a>>> {
        let mut found = self.matches(&sides[0], &demands.on_parts())?;
        let rights = self.matches(&sides[1], &demands.on_parts())?;
        let lefts: BTreeSet<_> = found.iter().map(Found::identity).collect();
        found.extend(rights.into_iter().filter(|right| !lefts.contains(&right.identity())));
        Some(found)
    }
}

fn are_placed(left: &Location, right: &Location, operator: &Operator) -> bool {
    let Some(relation) = operator.place else { return true };
    let grid = operator.grid.as_ref();
    let holds = with_cells(left, grid, |a| with_cells(right, grid, |b| relation.holds(a, b)));
    holds.flatten() == Some(true)
}

fn paired<'a>(left: &Found<'a>, right: &Found<'a>) -> Found<'a> {
    let parts_of = |side: &Found| -> Vec<Turn> {
        if side.parts.is_empty() { vec![side.last] } else { side.parts.clone() }
    };
    let mut pair = left.joined(right);
    pair.parts = [parts_of(left), parts_of(right)].concat();
    pair.parts.sort();
    pair.pieces = vec![Piece::Pair([left.identity(), right.identity()].into())];
    if let (Location::Cells(a), Location::Cells(b)) = (&left.location, &right.location) {
        pair.location = Location::of_cells([&a[..], b].concat());
    }
    pair
}
