//! Feeds a stream to the engine, plainly or in any of the ways that must not change its output.

use std::ops::Range;
use std::sync::Arc;

use wayside_engine::{Ensemble, Epoch, Options, Plan, Slice, Stats};
use wayside_lang::program::Program;
use wayside_model::batch::Batch;
use wayside_model::event::Event;
use wayside_model::matches::Match;
use wayside_model::time::{Duration, Time};
use wayside_model::vectors::Vectors;

use crate::dice::Dice;
use crate::generate::MAX_SPEED;

fn plan(program: &Program, options: Options) -> Arc<Plan> {
    Plan::new(program, Options { max_speed: MAX_SPEED, ..options })
}

fn batch(plan: &Plan, events: &[Event]) -> Arc<Batch> {
    let mut batch = Batch::new(plan.layout());
    events.iter().for_each(|event| batch.push_event(event));
    Arc::new(batch)
}

/// One epoch of one slice, on one shard.
pub fn plainly(program: &Program, events: &[Event]) -> Vec<Match> {
    in_slices(program, events, usize::MAX)
}

/// The same, unless some sequence's search gave up.
pub fn thoroughly(program: &Program, events: &[Event]) -> Option<Vec<Match>> {
    let (matches, stats) = in_one_epoch(program, events, usize::MAX);
    stats.abandoned.values().all(|&count| count == 0).then_some(matches)
}

/// One epoch, on one shard.
pub fn in_slices(program: &Program, events: &[Event], length: usize) -> Vec<Match> {
    in_one_epoch(program, events, length).0
}

pub fn in_one_epoch(program: &Program, events: &[Event], length: usize) -> (Vec<Match>, Stats) {
    let Some(last) = events.last() else { return Default::default() };
    let plan = plan(program, Options::default());
    let slice = |events: &[Event]| Slice { batch: batch(&plan, events), rows: 0..events.len() };
    let slices = events.chunks(length).map(slice).collect();
    let mut ensemble = Ensemble::new(plan, 1);
    (ensemble.run(&Epoch { slices, seal: last.stamp.end, is_last: true }), ensemble.stats())
}

/// Any epochs, slices, shards, tiles, given ranks, order of parcels and vector path, with restores in between.
pub fn erratically(program: &Program, events: &[Event], dice: &Dice) -> Vec<Match> {
    let keeps_previous = dice.percent(30);
    let new_plan = || {
        let vectors = dice.pick(&[Vectors::PORTABLE, Vectors::fastest()]);
        let tiles = dice.percent(60).then(|| dice.pick(&[0.05, 0.2, 0.5, 2.0, 8.0]));
        plan(program, Options { vectors, keeps_previous, tiles, ..Options::default() })
    };
    let shards = || dice.pick(&[1, 2, 3, 7]);
    let plan = new_plan();
    let has_ranks = dice.percent(40);
    let batch = |rows: Range<usize>| {
        let ranks = rows.clone().filter(|_| has_ranks).map(|rank| rank as u64).collect();
        Arc::new(Batch { ranks, ..Arc::unwrap_or_clone(batch(&plan, &events[rows])) })
    };
    let whole = batch(0..events.len());
    let mut ensemble = Ensemble::new(plan.clone(), shards());
    let restore_chance = dice.pick(&[0, 10, 50]);
    let (mut matches, mut done) = (Vec::new(), 0);
    for seal in seals(events, dice) {
        let due = events.partition_point(|event| event.stamp.end <= seal);
        let mut slices = Vec::new();
        while done < due {
            let rows = done..if dice.percent(50) { due } else { done + 1 + dice.below(due - done) };
            done = rows.end;
            slices.push(match dice.percent(50) {
                true => Slice { batch: whole.clone(), rows },
                false => Slice { batch: batch(rows.clone()), rows: 0..rows.len() },
            });
        }
        ensemble.shuffle_parcels(dice.int(0..=i64::MAX) as u64);
        matches.extend(ensemble.run(&Epoch { slices, seal, is_last: due == events.len() }));
        if due < events.len() && dice.percent(restore_chance) {
            ensemble = Ensemble::restore(new_plan(), shards(), &ensemble.snapshot()).unwrap();
        }
    }
    matches
}

/// At events, just before them and in the silences, so that some epochs are empty.
fn seals(events: &[Event], dice: &Dice) -> Vec<Time> {
    let chance = dice.pick(&[0, 5, 30, 100]);
    let mut seals = Vec::new();
    for pair in events.windows(2).filter(|pair| pair[0].stamp.end < pair[1].stamp.end) {
        let (this, next) = (pair[0].stamp.end, pair[1].stamp.end);
        // Deadlines fall on half seconds.
        let between = this + Duration(500 * dice.int(0..=((next - this).0 - 1) / 500));
        seals.extend(
            [this, between, next.just_before()].into_iter().filter(|_| dice.percent(chance)),
        );
    }
    seals.extend(events.last().map(|event| event.stamp.end));
    seals.dedup();
    seals
}
