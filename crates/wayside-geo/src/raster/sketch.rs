//! Small polygons with their corners rounded to 16 bits, which settle nearly every point in a
//! border cell from two or three lines of the cache, eight edges at a time.
//!
//! Rounding moves a corner by less than one unit from the point on each axis. So a point that is
//! two units from the line of every edge is on the same side of the true outline.

use wayside_model::location::Point;
use wayside_model::vectors::prefetch;

use crate::shape::Part;

/// With more, the tree of a path is faster.
const MOST_EDGES: usize = 256;
/// Products of two differences this large fit 32 bits.
const UNITS_ACROSS: f64 = 16_000.0;
/// Finer units would come near the rounding of coordinates.
const MOST_UNITS_IN_A_CELL: f64 = 4096.0;

/// Eight edges in a row. Coordinates are modulo 2^16, since only differences are used.
#[derive(Clone, Copy, Debug)]
struct Eight {
    xs: [i16; 9],
    ys: [i16; 9],
    /// These two are of the whole sketch, and are read from its first.
    count: u16,
    units_in_a_cell: u16,
}

#[derive(Debug, Default)]
pub struct Sketches(Vec<Eight>);

/// Names a sketch, or none.
#[derive(Clone, Copy, Debug)]
pub struct Sketch(u32);

impl Sketch {
    pub const NONE: Sketch = Sketch(u32::MAX);
}

#[inline(always)]
fn rounded(cells: f64, units_in_a_cell: u16) -> i16 {
    // Adding this leaves the nearest whole number in the low bits.
    (cells * f64::from(units_in_a_cell) + 1.5 * (1_u64 << 52) as f64).to_bits() as i16
}

impl Sketches {
    /// `size` is the part's longer side, in cells.
    pub fn add(&mut self, part: &Part, size: f64, in_cells: impl Fn(Point) -> Point) -> Sketch {
        let edges: usize = part.paths.iter().map(|path| path.points.len() - 1).sum();
        // A point in a border cell may lie a little outside the part's bounds.
        let units_in_a_cell = (UNITS_ACROSS / (size + 4.0)).min(MOST_UNITS_IN_A_CELL) as u16;
        if !part.is_area || edges > MOST_EDGES || units_in_a_cell == 0 {
            return Sketch::NONE;
        }
        let first = self.0.len();
        for points in part.paths.iter().map(|path| &path.points) {
            let mut has_length = false;
            for start in (0..points.len() - 1).step_by(8) {
                let corners: [Point; 9] =
                    std::array::from_fn(|it| in_cells(points[(start + it).min(points.len() - 1)]));
                let xs = corners.map(|it| rounded(it.x, units_in_a_cell));
                let ys = corners.map(|it| rounded(it.y, units_in_a_cell));
                has_length |= (xs, ys) != ([xs[0]; 9], [ys[0]; 9]);
                self.0.push(Eight { xs, ys, count: 0, units_in_a_cell });
            }
            // A ring that shrinks to a point has no edge to keep points at a distance.
            if !has_length {
                self.0.truncate(first);
                return Sketch::NONE;
            }
        }
        self.0[first].count = (self.0.len() - first) as u16;
        Sketch(first as u32)
    }

    #[inline(always)]
    pub fn prefetch(&self, sketch: Sketch) {
        prefetch(self.0.get(sketch.0 as usize..).and_then(<[Eight]>::first_chunk::<3>));
    }

    /// Whether the part holds a point of one of its border cells. `None` if it is too near to tell.
    #[inline(always)]
    pub fn holds(&self, sketch: Sketch, in_cells: Point) -> Option<bool> {
        let Eight { count, units_in_a_cell, .. } = *self.0.get(sketch.0 as usize)?;
        let [x, y] = [in_cells.x, in_cells.y].map(|it| rounded(it, units_in_a_cell));
        // The sign of each lane counts.
        let (mut crossings, mut doubts) = ([0_i32; 8], [0_i32; 8]);
        for Eight { xs, ys, .. } in &self.0[sketch.0 as usize..][..count.into()] {
            for lane in 0..8 {
                let from = |corner: i16, point: i16| i32::from(corner.wrapping_sub(point));
                let (ax, ay) = (from(xs[lane], x), from(ys[lane], y));
                let (bx, by) = (from(xs[lane + 1], x), from(ys[lane + 1], y));
                let side = ax * by - ay * bx;
                doubts[lane] |= side.abs() - 2 * ((bx - ax).abs() + (by - ay).abs());
                crossings[lane] ^= (ay ^ by) & (side ^ ay);
            }
        }
        let is_inside = crossings.into_iter().fold(0, |all, it| all ^ it) < 0;
        (doubts.into_iter().fold(0, |all, it| all | it) >= 0).then_some(is_inside)
    }
}
