//! The start, series, parallel and choice transitions, run over columns into bit masks.
//!
//! A token in one of their places is a set bit. The cheapest tests of a series go first, and each
//! later one looks only at the rows that are left.

use std::sync::Arc;

use wayside_geo::layer::{Hit, Hits, Layer};
use wayside_lang::expr::Expr;
use wayside_lang::term::Probe;
use wayside_model::vectors::{Comparison, Vectors};

use super::frame::{Frame, Numbers};
use super::reading::{Reading, evaluate};
use crate::mask::{self, Mask};
use crate::meter::steps;

#[derive(Clone, Copy, Debug)]
pub struct Threshold {
    pub numbers: Numbers,
    pub how: Comparison,
    pub bound: f64,
}

pub enum Guard {
    /// The expression says it all; the kernel is a faster way to the same answer.
    Test(Expr<Reading>, Kernel),
    All(Vec<usize>),
    Any(Vec<usize>),
}

pub enum Kernel {
    Threshold(Threshold),
    /// A mask that this presence tracker has made already.
    Visits(usize, Probe),
    /// Only the rows that the layer's raster finds can pass. For `exits`, it looks up the last
    /// points, from this trail.
    Raster {
        layer: Arc<Layer>,
        probe: Probe,
        trail: Option<usize>,
    },
    None,
}

impl Guard {
    pub fn cost(&self) -> u8 {
        match self {
            Guard::Test(_, Kernel::Threshold(_) | Kernel::Visits(..)) => 0,
            Guard::Test(_, Kernel::Raster { .. }) => 1,
            _ => 2,
        }
    }
}

/// What a test has found in this block, since several rules may share it.
#[derive(Clone, Default)]
struct Memo {
    block: u64,
    known: Mask,
    passed: Mask,
}

/// The working space of the guards.
pub struct Sieve {
    vectors: Vectors,
    block: u64,
    memos: Vec<Memo>,
    scratch: Mask,
    rows: Vec<u32>,
    hits: Hits,
    /// Its work, until somebody is charged for it.
    pub steps: usize,
}

impl Sieve {
    pub fn new(guards: &[Guard], vectors: Vectors) -> Sieve {
        let memos = vec![Memo::default(); guards.len()];
        Sieve {
            vectors,
            block: 0,
            memos,
            scratch: Mask::new(),
            rows: Vec::new(),
            hits: Hits::new(vectors),
            steps: 0,
        }
    }

    pub fn next_block(&mut self) {
        (self.block, self.steps) = (self.block + 1, 0);
    }

    pub fn keep_passing(&mut self, threshold: Threshold, frame: &Frame<'_>, rows: &mut [u64]) {
        self.vectors.compare(
            frame.numbers(threshold.numbers),
            threshold.how,
            threshold.bound,
            &mut self.scratch,
        );
        mask::intersect(rows, &self.scratch);
        self.steps += 1 + 2 * rows.len();
    }

    pub fn list(&mut self, rows: &[u64]) -> &[u32] {
        self.vectors.list(rows, &mut self.rows, 0);
        &self.rows
    }

    /// The zones that hold `rows`: at their points, or with a trail at their last points.
    pub fn look_up(
        &mut self,
        layer: &Layer,
        trail: Option<usize>,
        frame: &Frame<'_>,
        rows: &[u64],
    ) -> &[Hit] {
        self.vectors.list(rows, &mut self.rows, 0);
        let points = trail.map_or(frame.points, |it| &frame.columns[it].seen);
        layer.holding(points, &self.rows, &mut self.hits)
    }

    /// Takes the rows that fail out of `rows`.
    pub fn narrow(&mut self, guards: &[Guard], index: usize, frame: &Frame<'_>, rows: &mut [u64]) {
        match &guards[index] {
            _ if mask::is_empty(rows) => {}
            Guard::All(parts) => {
                parts.iter().for_each(|&part| self.narrow(guards, part, frame, rows))
            }
            Guard::Any(parts) => {
                let mut failed = rows.to_vec();
                for &part in parts {
                    let mut passed = failed.clone();
                    self.narrow(guards, part, frame, &mut passed);
                    mask::subtract(&mut failed, &passed);
                }
                mask::subtract(rows, &failed);
            }
            Guard::Test(_, Kernel::Threshold(threshold)) => {
                self.keep_passing(*threshold, frame, rows)
            }
            Guard::Test(_, Kernel::Visits(presence, probe)) => {
                mask::intersect(rows, frame.columns[*presence].visits.mask(*probe));
            }
            Guard::Test(expr, kernel) => {
                let mut memo = std::mem::take(&mut self.memos[index]);
                if std::mem::replace(&mut memo.block, self.block) != self.block {
                    mask::clear(&mut memo.known, frame.block.len());
                    mask::clear(&mut memo.passed, frame.block.len());
                }
                let mut unknown = rows.to_vec();
                mask::subtract(&mut unknown, &memo.known);
                mask::unite(&mut memo.known, rows);
                self.test(expr, kernel, frame, &mut unknown, &mut memo.passed);
                mask::intersect(rows, &memo.passed);
                self.memos[index] = memo;
            }
        }
    }

    fn test(
        &mut self,
        expr: &Expr<Reading>,
        kernel: &Kernel,
        frame: &Frame<'_>,
        rows: &mut [u64],
        passed: &mut [u64],
    ) {
        let count: u32 = rows.iter().map(|it| it.count_ones()).sum();
        self.steps += count as usize * steps(expr);
        let holds = |row: usize| evaluate(expr, frame, row, &[]).is_true();
        let Kernel::Raster { layer, probe, trail } = kernel else {
            mask::retain(rows, holds);
            return mask::unite(passed, rows);
        };
        for row in self.look_up(layer, *trail, frame, rows).iter().map(|hit| hit.row as usize) {
            if *probe == Probe::In || holds(row) {
                mask::set(passed, row);
            }
        }
    }
}
