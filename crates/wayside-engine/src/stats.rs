//! What a shard has noticed. It never affects a match, and adds up the same over any shards.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use wayside_lang::program::Expectation;
use wayside_model::Text;
use wayside_model::location::Point;
use wayside_model::time::Duration;
use wayside_model::unit::{Dimension, Unit};

/// Over a longer step, a time to collision or a sector means little.
pub const SPARSE: Duration = Duration(2_000);
const KINDS_KEPT: usize = 64;
const STEPS_TO_DOUBT: u64 = 100;
/// Positions that give less than this share of the reported speed, or more than this multiple of
/// it, clearly disagree. A knot is 0.51 m/s, and sparse fixes cut corners by a tenth or two.
const LOW_RATIO: f64 = 0.6;
const HIGH_RATIO: f64 = 2.5;

/// A run's checkpoints store it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stats {
    /// Repeats included.
    pub events: u64,
    pub repeats: u64,
    /// Positions dropped as too far from the one before.
    pub jumps: u64,
    /// Events that came after another of their agent's, at a later time.
    pub steps: u64,
    /// For each `max_gap` that some rule depends on, the steps that took longer.
    pub long_steps: BTreeMap<Duration, u64>,
    /// The steps longer than 2 s, if some rule takes a time to collision or a sector.
    pub sparse_steps: u64,
    /// By a rule's position, the candidates that `max_pending` dropped.
    pub overflows: BTreeMap<u32, u64>,
    /// By a rule's position, the searches for a sequence that were given up as too long.
    pub abandoned: BTreeMap<u32, u64>,
    /// By its position, the matches of each probe that is only counted.
    #[serde(skip)]
    pub counted: BTreeMap<u32, u64>,
    /// For a field that has not yet parsed as a rule needs, the least of its values.
    pub unparsed: BTreeMap<Text, Text>,
    /// The corners of the box around the agents' first events.
    pub starts: Option<(Point, Point)>,
    pub confirmed: BTreeSet<Expectation>,
    /// Some of the kinds seen, while one that a rule names had not been.
    pub kinds: BTreeSet<Text>,
    speeds: SpeedEvidence,
}

/// Moving steps, as positions and as reported speeds give them. Whole numbers add up in any order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct SpeedEvidence {
    steps: u64,
    too_low: u64,
    too_high: u64,
    measured: u64,
    reported: u64,
}

/// The reported speeds do not look like m/s.
#[derive(Clone, Debug, PartialEq)]
pub struct SpeedDoubt {
    /// The moving steps that clearly disagree.
    pub steps: u64,
    /// The speed that positions give, over the reported one.
    pub ratio: f64,
    /// The likeliest first. Empty if no unit explains it.
    pub units: Vec<Unit>,
}

impl Stats {
    pub fn merge(&mut self, other: &Stats) {
        self.events += other.events;
        self.repeats += other.repeats;
        self.jumps += other.jumps;
        self.steps += other.steps;
        other
            .long_steps
            .iter()
            .for_each(|(gap, count)| *self.long_steps.entry(*gap).or_default() += count);
        for (ours, theirs) in [
            (&mut self.overflows, &other.overflows),
            (&mut self.abandoned, &other.abandoned),
            (&mut self.counted, &other.counted),
        ] {
            theirs.iter().for_each(|(rule, count)| *ours.entry(*rule).or_default() += count);
        }
        other.unparsed.iter().for_each(|(name, example)| self.note_unparsed(name, example));
        other
            .starts
            .into_iter()
            .flat_map(<[Point; 2]>::from)
            .for_each(|corner| self.note_start(corner));
        self.sparse_steps += other.sparse_steps;
        self.confirmed.extend(other.confirmed.iter().cloned());
        other.kinds.iter().for_each(|kind| self.note_kind(kind));
        self.speeds.steps += other.speeds.steps;
        self.speeds.too_low += other.speeds.too_low;
        self.speeds.too_high += other.speeds.too_high;
        self.speeds.measured += other.speeds.measured;
        self.speeds.reported += other.speeds.reported;
    }

    pub(crate) fn note_unparsed(&mut self, name: &Text, example: &str) {
        if self.unparsed.get(name).is_none_or(|least| example < least.as_str()) {
            self.unparsed.insert(name.clone(), example.into());
        }
    }

    pub(crate) fn note_start(&mut self, Point { x, y }: Point) {
        let (low, high) = self.starts.get_or_insert((Point { x, y }, Point { x, y }));
        (*low, *high) = (
            Point { x: low.x.min(x), y: low.y.min(y) },
            Point { x: high.x.max(x), y: high.y.max(y) },
        );
    }

    pub(crate) fn note_kind(&mut self, kind: &str) {
        if !kind.is_empty() && !self.kinds.contains(kind) {
            self.kinds.insert(kind.into());
            if self.kinds.len() > KINDS_KEPT {
                self.kinds.pop_last();
            }
        }
    }

    pub(crate) fn note_speeds(&mut self, measured: f64, reported: f64) {
        // A few wild values must not outweigh the rest.
        let thousandths = |speed: f64| (speed.min(20.0 * measured).min(1e4) * 1000.0) as u64;
        self.speeds.steps += 1;
        self.speeds.too_low += u64::from(measured < LOW_RATIO * reported);
        self.speeds.too_high += u64::from(measured > HIGH_RATIO * reported);
        self.speeds.measured += thousandths(measured);
        self.speeds.reported += thousandths(reported);
    }

    pub fn speed_doubt(&self) -> Option<SpeedDoubt> {
        let SpeedEvidence { steps: all, too_low, too_high, measured, reported } = self.speeds;
        let ratio = measured as f64 / reported.max(1) as f64;
        let steps = match ratio {
            ..LOW_RATIO => too_low,
            HIGH_RATIO.. => too_high,
            _ => 0,
        };
        (steps >= STEPS_TO_DOUBT && 2 * steps > all).then(|| {
            let misfit = |unit: &Unit| (ratio / unit.to_base(1.0) - 1.0).abs();
            let mut units: Vec<Unit> =
                Dimension::SPEED.units().filter(|unit| misfit(unit) < 0.3).collect();
            units.retain(|unit| unit.to_base(1.0) != 1.0);
            units.sort_by(|a, b| misfit(a).total_cmp(&misfit(b)));
            SpeedDoubt { steps, ratio, units }
        })
    }
}
