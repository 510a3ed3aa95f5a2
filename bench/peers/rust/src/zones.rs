//! Polygons, tested by ray casting, and a grid of their bounding boxes.

use std::ops::RangeInclusive;

use crate::Result;

const CELL_METRES: f64 = 50.0;

pub struct Zone {
    /// The speed above which a vehicle in it matches.
    pub limit: f64,
    low: [f64; 2],
    high: [f64; 2],
    ring: Vec<[f64; 2]>,
}

/// Reads one zone from each line: its limit, and then the `x y` of each point of its closed ring.
pub fn read_zones(path: &str) -> Result<Vec<Zone>> {
    std::fs::read_to_string(path)?.lines().map(Zone::parse).collect()
}

impl Zone {
    fn parse(line: &str) -> Result<Self> {
        let numbers = line.split_ascii_whitespace().map(fast_float2::parse);
        let numbers = numbers.collect::<fast_float2::Result<Vec<f64>>>()?;
        let (&limit, points) = numbers.split_first().ok_or("a line has no zone")?;
        let ring = points.as_chunks().0.to_vec();
        let low = [0, 1].map(|axis| ring.iter().map(|it| it[axis]).fold(f64::MAX, f64::min));
        let high = [0, 1].map(|axis| ring.iter().map(|it| it[axis]).fold(f64::MIN, f64::max));
        Ok(Self { limit, low, high, ring })
    }

    #[inline]
    pub fn contains(&self, x: f64, y: f64) -> bool {
        if x < self.low[0] || x > self.high[0] || y < self.low[1] || y > self.high[1] {
            return false;
        }
        let mut inside = false;
        for (&[ax, ay], &[bx, by]) in self.ring.iter().zip(&self.ring[1..]) {
            if (ay > y) != (by > y) {
                inside ^= x < ax + (y - ay) / (by - ay) * (bx - ax);
            }
        }
        inside
    }

    fn cells(&self, axis: usize) -> RangeInclusive<usize> {
        cell(self.low[axis])..=cell(self.high[axis])
    }
}

fn cell(metres: f64) -> usize {
    (metres * (1.0 / CELL_METRES)) as usize
}

/// For each cell of a square, the zones whose boxes touch it, in ascending order.
pub struct Grid {
    side: usize,
    starts: Vec<u32>,
    zones: Vec<u32>,
}

impl Grid {
    pub fn new(zones: &[Zone]) -> Self {
        let side = 1 + cell(zones.iter().flat_map(|zone| zone.high).fold(0.0, f64::max));
        let each_cell = |visit: &mut dyn FnMut(usize, u32)| {
            for (index, zone) in zones.iter().enumerate().rev() {
                for row in zone.cells(1) {
                    zone.cells(0).for_each(|col| visit(row * side + col, index as u32));
                }
            }
        };
        // A counting sort: each cell's offset begins at its end, and moves down as it fills.
        let mut starts = vec![0; side * side + 1];
        each_cell(&mut |at, _| starts[at] += 1);
        for at in 1..starts.len() {
            starts[at] += starts[at - 1];
        }
        let mut listed = vec![0; starts[side * side] as usize];
        each_cell(&mut |at, zone| {
            starts[at] -= 1;
            listed[starts[at] as usize] = zone;
        });
        Self { side, starts, zones: listed }
    }

    #[inline]
    pub fn near(&self, x: f64, y: f64) -> &[u32] {
        let (col, row) = (cell(x), cell(y));
        if col >= self.side || row >= self.side {
            return &[];
        }
        let at = row * self.side + col;
        &self.zones[self.starts[at] as usize..self.starts[at + 1] as usize]
    }
}
