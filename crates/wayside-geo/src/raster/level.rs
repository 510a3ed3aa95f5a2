//! The zones of like size, on one grid of tiles that wraps around a table.

use wayside_model::location::Point;
use wayside_model::vectors::{LOOKAHEAD, prefetch_at};

use super::bitmap::Bitmap;
use super::sketch::{Sketch, Sketches};
use super::{Hit, Piece, SIDE};
use crate::bounds::Bounds;

/// The points that are looked up together, few enough that all their work stays in the cache.
const BLOCK: usize = 256;
/// A bucket's first entries are listed whether it has as many or not, which spares a branch.
const USUAL_ENTRIES: usize = 4;
const OUTSIDE: u32 = u32::MAX;

/// One piece in one tile.
#[derive(Clone, Copy, Debug)]
#[repr(align(32))]
struct Entry {
    inside: u64,
    border: u64,
    tile: [u32; 2],
    zone: u32,
    sketch: Sketch,
}

#[derive(Debug)]
pub struct Level {
    origin: Point,
    cells_per_unit: f64,
    /// How many cells it spans across and up.
    extent: [f64; 2],
    /// The table is `2^shift` buckets wide.
    shift: u32,
    wrap: [u32; 2],
    /// Bucket `i` holds `entries[starts[i]..starts[i + 1]]`, in the order of their zones.
    starts: Vec<u32>,
    entries: Vec<Entry>,
    sketches: Sketches,
}

/// A point whose bucket is not empty.
#[derive(Clone, Copy, Default)]
struct Probe {
    row: u32,
    cell: [u32; 2],
    /// At first the bucket, and then its stretch of the entries.
    entries: [u32; 2],
}

/// Room to work in. Each list is at least as long as what is put in it, so that an item can be
/// written first and kept or not without a branch.
#[derive(Default)]
pub struct Scratch {
    probes: Vec<Probe>,
    /// A probe and an entry.
    pairs: Vec<[u32; 2]>,
    hits: Vec<Hit>,
    /// The hits in border cells.
    doubtful: Vec<(u32, Sketch)>,
}

#[inline(always)]
fn room<T: Clone>(list: &mut Vec<T>, length: usize, filler: T) -> &mut [T] {
    if list.len() < length {
        list.resize(length, filler);
    }
    &mut list[..length]
}

impl Level {
    /// The `pieces` are in the order of their zones.
    pub fn new(pieces: &[Piece], tile: f64) -> Level {
        let all = pieces.iter().map(|piece| piece.bounds).fold(Bounds::EMPTY, Bounds::union);
        let origin = Point { x: all.low.x - tile, y: all.low.y - tile };
        let cells_per_unit = SIDE as f64 / tile;
        let extent =
            [all.high.x - origin.x, all.high.y - origin.y].map(|side| side * cells_per_unit + 1.0);
        let (starts, entries, sketches) = Default::default();
        let mut level = Level {
            origin,
            cells_per_unit,
            extent,
            shift: 0,
            wrap: [0; 2],
            starts,
            entries,
            sketches,
        };
        let (mut entries, mut sketches) = (Vec::new(), Sketches::default());
        for piece @ &Piece { zone, part, turn, bounds, .. } in pieces {
            let in_cells = |point: Point| level.in_cells(Point { x: point.x + turn, ..point });
            let sketch = match piece.reach {
                (0.0, 0.0) => sketches.add(part, bounds.longer_side() * cells_per_unit, in_cells),
                _ => Sketch::NONE,
            };
            Bitmap::of(piece, origin, cells_per_unit).cut(|tile, inside, border| {
                entries.push(Entry { inside, border, tile, zone, sketch })
            });
        }
        level.sketches = sketches;
        level.file(entries);
        level
    }

    /// A stable counting sort by bucket.
    fn file(&mut self, entries: Vec<Entry>) {
        let mut sides = self.extent.map(|cells| (cells as usize / SIDE + 1).next_power_of_two());
        while sides[0] * sides[1] > 8 * entries.len().max(1024) {
            sides[usize::from(sides[1] > sides[0])] /= 2;
        }
        (self.shift, self.wrap) = (sides[0].trailing_zeros(), sides.map(|side| side as u32 - 1));
        let (mut starts, mut total) = (vec![0; sides[0] * sides[1] + 1], 0);
        entries.iter().for_each(|entry| starts[self.bucket(entry.tile)] += 1);
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut sorted = entries.clone();
        for entry in entries.iter().rev() {
            let start = &mut starts[self.bucket(entry.tile)];
            *start -= 1;
            sorted[*start as usize] = *entry;
        }
        (self.starts, self.entries) = (starts, sorted);
    }

    #[inline(always)]
    fn in_cells(&self, point: Point) -> Point {
        let (x, y) = (point.x - self.origin.x, point.y - self.origin.y);
        Point { x: x * self.cells_per_unit, y: y * self.cells_per_unit }
    }

    #[inline(always)]
    fn bucket(&self, tile: [u32; 2]) -> usize {
        ((tile[1] & self.wrap[1]) << self.shift | tile[0] & self.wrap[0]) as usize
    }

    /// Appends the zones that hold each of `rows`. It goes in passes that hardly branch, so that
    /// their cache misses overlap. `contains` is the exact test.
    #[inline(always)]
    pub fn look_up(
        &self,
        (points, rows): (&[Point], &[u32]),
        contains: &impl Fn(u32, Point) -> bool,
        scratch: &mut Scratch,
        found: &mut Vec<Hit>,
    ) {
        for block in rows.chunks(BLOCK) {
            let probes = self.probe(points, block, &mut scratch.probes);
            let pairs = pair_up(probes, &mut scratch.pairs);
            let hits = room(&mut scratch.hits, pairs.len(), Hit { row: 0, zone: 0 });
            let doubtful = room(&mut scratch.doubtful, pairs.len(), (0, Sketch::NONE));
            let (mut count, mut doubts) = (0, 0);
            for (index, &[probe, entry]) in pairs.iter().enumerate() {
                if let Some(later) = pairs.get(index + LOOKAHEAD) {
                    prefetch_at(&self.entries, later[1] as usize);
                }
                let (Probe { row, cell, .. }, entry) =
                    (probes[probe as usize], &self.entries[entry as usize]);
                let bit = cell[1] % SIDE as u32 * SIDE as u32 + cell[0] % SIDE as u32;
                let is_here = u64::from(entry.tile == cell.map(|at| at / SIDE as u32));
                (hits[count], doubtful[doubts]) =
                    (Hit { row, zone: entry.zone }, (count as u32, entry.sketch));
                count += ((entry.inside | entry.border) >> bit & is_here) as usize;
                doubts += (entry.border >> bit & is_here) as usize;
            }
            let (hits, doubtful) = (&mut hits[..count], &doubtful[..doubts]);
            doubtful.iter().take(LOOKAHEAD).for_each(|it| self.sketches.prefetch(it.1));
            for (index, &(hit, sketch)) in doubtful.iter().enumerate() {
                doubtful.get(index + LOOKAHEAD).inspect(|later| self.sketches.prefetch(later.1));
                let Hit { row, zone } = &mut hits[hit as usize];
                let point = points[*row as usize];
                let is_inside = match self.sketches.holds(sketch, self.in_cells(point)) {
                    Some(is_inside) => is_inside,
                    None => contains(*zone, point),
                };
                *zone = std::hint::select_unpredictable(is_inside, *zone, OUTSIDE);
            }
            let mut kept = 0;
            for index in 0..hits.len() {
                let hit = hits[index];
                hits[kept] = hit;
                kept += usize::from(hit.zone != OUTSIDE);
            }
            found.extend_from_slice(&hits[..kept]);
        }
    }

    #[inline(always)]
    fn probe<'a>(&self, points: &[Point], rows: &[u32], probes: &'a mut Vec<Probe>) -> &'a [Probe] {
        let (probes, mut count) = (room(probes, rows.len(), Probe::default()), 0);
        for &row in rows {
            let Point { x, y } = self.in_cells(points[row as usize]);
            let is_on_map = (x >= 0.0) & (y >= 0.0) & (x < self.extent[0]) & (y < self.extent[1]);
            let cell = [cell_of(x), cell_of(y)];
            let bucket = self.bucket([cell[0] / SIDE as u32, cell[1] / SIDE as u32]);
            prefetch_at(&self.starts, bucket);
            probes[count] = Probe { row, cell, entries: [bucket as u32; 2] };
            count += usize::from(is_on_map);
        }
        let (probes, mut count) = (&mut probes[..count], 0);
        for index in 0..probes.len() {
            let (probe, bucket) = (probes[index], probes[index].entries[0] as usize);
            let entries = [self.starts[bucket], self.starts[bucket + 1]];
            prefetch_at(&self.entries, entries[0] as usize);
            probes[count] = Probe { entries, ..probe };
            count += usize::from(entries[0] != entries[1]);
        }
        &probes[..count]
    }
}

/// The whole part of a number on the map, but for rounding far finer than the cells' slack.
#[inline(always)]
fn cell_of(cells: f64) -> u32 {
    // Adding this leaves 20 bits of fraction.
    ((cells + (1_u64 << 32) as f64).to_bits() >> 20) as u32
}

/// Each probe with each entry of its bucket.
#[inline(always)]
fn pair_up<'a>(probes: &[Probe], pairs: &'a mut Vec<[u32; 2]>) -> &'a [[u32; 2]] {
    let total: usize = probes.iter().map(|it| (it.entries[1] - it.entries[0]) as usize).sum();
    let (pairs, mut count) = (room(pairs, total + USUAL_ENTRIES, [0; 2]), 0);
    for (&Probe { entries: [mut first, end], .. }, probe) in probes.iter().zip(0..) {
        let mut at = count;
        count += (end - first) as usize;
        loop {
            for (pair, step) in pairs[at..at + USUAL_ENTRIES].iter_mut().zip(0..) {
                *pair = [probe, first + step];
            }
            (at, first) = (at + USUAL_ENTRIES, first + USUAL_ENTRIES as u32);
            if at >= count {
                break;
            }
        }
    }
    &pairs[..total]
}
