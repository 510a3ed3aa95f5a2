//! Complex events: every pair of matches that satisfies an operator.

use wayside_geo::grid::with_cells;
use wayside_lang::net::Pair;
use wayside_model::location::Location;
use wayside_model::matches::Turn;
use wayside_model::time::Time;

use super::Moment;
use super::instants::Instants;
use super::keyed::Keyed;
use super::room::Room;
use crate::meter::{TOKEN_STEPS, Tab};
use crate::token::{Signal, Token, unite};

#[derive(Default)]
pub struct Pairs {
    pub rooms: Keyed<Room>,
}

/// A pair, and the `at` and last event of its left part.
type Found = (Token, (Time, Turn));

impl Pairs {
    pub fn fire(
        &mut self,
        plan: &Pair,
        inputs: &mut [Vec<Token>],
        moment: Moment,
        tab: &mut Tab<'_>,
        made: &mut Vec<Token>,
    ) -> u64 {
        let (waiting, mut dropped) = (&plan.waiting, 0);
        let (mut found, mut closed): (Vec<Found>, _) = (Vec::new(), Vec::new());
        let mut instants = Instants::new(inputs);
        while let Some(now) = instants.next() {
            for port in 0..2 {
                for token in instants.take(port, now) {
                    let room = self
                        .rooms
                        .map
                        .entry(token.key(&waiting.key))
                        .or_insert_with(|| Room::new(waiting));
                    room.prune(waiting, now);
                    match token.signal {
                        Signal::Opened => room.open(token.stamp.start),
                        Signal::Closed => closed.push(token),
                        Signal::Match => {
                            if !tab.spend(meet(plan, room, port, &token, &mut found)) {
                                return dropped;
                            }
                            dropped += room.insert(waiting, port, token);
                        }
                    }
                }
            }
            for token in closed.drain(..) {
                self.rooms
                    .map
                    .entry(token.key(&waiting.key))
                    .and_modify(|room| room.close(token.stamp.start));
            }
            // The same two parts in either order have the same digest.
            found.sort_by_key(|(pair, left)| (pair.digest, *left));
            found.dedup_by_key(|(pair, _)| pair.digest);
            made.extend(found.drain(..).map(|(pair, _)| pair));
        }
        self.rooms.sweep(instants.count, |room| {
            room.prune(waiting, moment.next());
            room.size()
        });
        dropped
    }
}

/// Gives the steps that it took.
fn meet(plan: &Pair, room: &Room, port: usize, token: &Token, found: &mut Vec<Found>) -> usize {
    let mut steps = 0;
    let earliest_end = token.stamp.start - plan.operator.within.unwrap_or_default();
    for other in
        room.lists[1 - port].iter().rev().take_while(|other| other.stamp.end >= earliest_end)
    {
        steps += 3;
        let (left, right) = if port == 0 { (token, other) } else { (other, token) };
        if token.at <= other.at + plan.waiting.forget && are_related(plan, left, right) {
            let pair = join(left, right);
            steps += TOKEN_STEPS;
            if plan.filter.as_ref().is_none_or(|filter| pair.evaluate(filter).is_true()) {
                found.push((pair, (left.at, left.last)));
            }
        }
    }
    steps
}

fn are_related(plan: &Pair, left: &Token, right: &Token) -> bool {
    let grid = plan.operator.grid.as_ref();
    plan.operator.allows(left.stamp, right.stamp)
        && plan.operator.place.is_none_or(|relation| {
            let holds = with_cells(&left.location, grid, |a| {
                with_cells(&right.location, grid, |b| relation.holds(a, b))
            });
            holds == Some(Some(true))
        })
        && unite(&left.binding, &right.binding, &plan.waiting.apart).is_some()
}

fn join(left: &Token, right: &Token) -> Token {
    let mut pair = left.clone();
    pair.absorb(right);
    pair.digest = left.identity().wrapping_add(right.identity());
    pair.parts = [left.parts_or_last(), right.parts_or_last()].concat().into();
    pair.parts.sort_unstable();
    if let (Location::Cells(a), Location::Cells(b)) = (&left.location, &right.location) {
        pair.location = Location::of_cells([&a[..], &b[..]].concat());
    }
    pair
}
