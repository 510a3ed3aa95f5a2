//! The zone index: the papers' raster, with a cell size that adapts to the zones.
//!
//! A tile is 8 by 8 cells, and keeps two bits for each cell and zone: wholly inside, or near the
//! border. Only a point in a border cell needs exact geometry. Zones of like size share a level,
//! so a layer of stops and countries costs one look-up for each of a few levels. A level's tiles
//! wrap around a table, so empty land between two cities costs nothing.

use wayside_model::location::Point;

use crate::bounds::Bounds;
use crate::shape::{Part, Shape};
use crate::space::Space;

const SIDE: usize = 8;
/// A layer with few zones spends about this many tiles on them.
const TILES_TO_SPARE: usize = 16_384;
/// A zone may get tiles up to this many times finer or coarser than it wants.
const TOLERANCE: f64 = 4.0;
/// In cells. Covers the rounding between a point's cell and an edge's.
const SLACK: f64 = 1e-3;

#[derive(Clone, Copy, Debug)]
struct Entry {
    inside: u64,
    border: u64,
    tile: [u32; 2],
    zone: u32,
}

#[derive(Debug)]
struct Level {
    origin: Point,
    cells_per_unit: f64,
    /// How many cells it spans across and up.
    extent: [f64; 2],
    /// The table is `2^shift` buckets wide.
    shift: u32,
    wrap: [u32; 2],
    /// Bucket `i` holds `entries[starts[i]..starts[i + 1]]`.
    starts: Vec<u32>,
    entries: Vec<Entry>,
}

#[derive(Debug)]
pub struct Raster {
    levels: Vec<Level>,
}

/// One part of a zone, at one turn of the Earth.
struct Piece<'a> {
    zone: u32,
    part: &'a Part,
    turn: f64,
    reach: (f64, f64),
    bounds: Bounds,
    wanted_tile: f64,
}

/// A point that is in a zone, or that may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate {
    pub row: u32,
    pub zone: u32,
    pub needs_test: bool,
}

impl Raster {
    pub fn new<'a>(shapes: impl ExactSizeIterator<Item = &'a Shape>) -> Raster {
        const WORLD: Bounds =
            Bounds { low: Point { x: -180.0, y: -91.0 }, high: Point { x: 180.0, y: 91.0 } };
        let spare = TILES_TO_SPARE / shapes.len().max(1);
        let mut pieces = Vec::new();
        for (zone, shape) in shapes.enumerate() {
            for (part, &turn) in shape
                .parts
                .iter()
                .flat_map(|it| shape.space.turns().iter().map(move |turn| (it, turn)))
            {
                let bounds = part.bounds.grown(shape.buffer, shape.space).shifted(turn);
                if shape.space == Space::Metres || bounds.meets(&WORLD) {
                    let corners: usize = part.paths.iter().map(|path| path.points.len()).sum();
                    let tiles =
                        (spare / shape.parts.len()).max(corners / 2).clamp(4, TILES_TO_SPARE);
                    let wanted_tile = bounds.longer_side() / (tiles as f64).sqrt();
                    let reach = part.bounds.reach(shape.buffer, shape.space);
                    pieces.push(Piece {
                        zone: zone as u32,
                        part,
                        turn,
                        reach,
                        bounds,
                        wanted_tile,
                    });
                }
            }
        }
        // Keeps cell numbers small, and cells far larger than the rounding of coordinates.
        let all = pieces.iter().map(|piece| piece.bounds).fold(Bounds::EMPTY, Bounds::union);
        let farthest = [all.low.x, all.low.y, all.high.x, all.high.y]
            .map(f64::abs)
            .into_iter()
            .fold(1.0, f64::max);
        pieces
            .iter_mut()
            .for_each(|piece| piece.wanted_tile = piece.wanted_tile.max(farthest / 1e7));
        pieces.sort_by(|a, b| a.wanted_tile.total_cmp(&b.wanted_tile));

        let mut levels = Vec::new();
        let mut rest = &pieces[..];
        while let Some(smallest) = rest.first() {
            // A few unusually small zones do not get a level of their own.
            let tile =
                rest[rest.len() / 20].wanted_tile.min(smallest.wanted_tile * 8.0) * TOLERANCE;
            let count = rest.partition_point(|piece| piece.wanted_tile <= tile * TOLERANCE);
            levels.push(Level::new(&rest[..count], tile.min(rest[count - 1].wanted_tile)));
            rest = &rest[count..];
        }
        Raster { levels }
    }

    /// Replaces `found` with the candidates for each of `rows`, sorted, with no pair twice.
    pub fn look_up(&self, points: &[Point], rows: &[u32], found: &mut Vec<Candidate>) {
        found.clear();
        self.levels.iter().for_each(|level| level.look_up(points, rows, found));
        if self.levels.len() > 1 {
            found.sort();
        }
        // Two parts of a zone may share a cell. One that is certain comes first.
        found.dedup_by(|later, kept| {
            let same = (later.row, later.zone) == (kept.row, kept.zone);
            kept.needs_test &= !same || later.needs_test;
            same
        });
    }
}

impl Level {
    fn new(pieces: &[Piece], tile: f64) -> Level {
        let all = pieces.iter().map(|piece| piece.bounds).fold(Bounds::EMPTY, Bounds::union);
        let origin = Point { x: all.low.x - tile, y: all.low.y - tile };
        let cells_per_unit = SIDE as f64 / tile;
        let extent =
            [all.high.x - origin.x, all.high.y - origin.y].map(|side| side * cells_per_unit + 1.0);
        let mut entries = Vec::new();
        pieces.iter().for_each(|piece| {
            Bitmap::of(piece, origin, cells_per_unit).cut(piece.zone, &mut entries)
        });

        let mut sides = extent.map(|cells| (cells as usize / SIDE + 1).next_power_of_two());
        while sides[0] * sides[1] > 8 * entries.len().max(1024) {
            sides[usize::from(sides[1] > sides[0])] /= 2;
        }
        let (shift, wrap) = (sides[0].trailing_zeros(), sides.map(|side| side as u32 - 1));
        let starts = vec![0; sides[0] * sides[1] + 1];
        let mut level =
            Level { origin, cells_per_unit, extent, shift, wrap, starts, entries: Vec::new() };
        entries.sort_unstable_by_key(|entry| (level.bucket(entry.tile), entry.zone));
        for entry in &entries {
            let bucket = level.bucket(entry.tile);
            level.starts[bucket + 1] += 1;
        }
        (1..level.starts.len()).for_each(|bucket| level.starts[bucket] += level.starts[bucket - 1]);
        entries.shrink_to_fit();
        Level { entries, ..level }
    }

    #[inline]
    fn bucket(&self, tile: [u32; 2]) -> usize {
        ((tile[1] & self.wrap[1]) << self.shift | tile[0] & self.wrap[0]) as usize
    }

    /// Two passes over each block: the first has no branch, so its cache misses overlap.
    fn look_up(&self, points: &[Point], rows: &[u32], found: &mut Vec<Candidate>) {
        const BLOCK: usize = 128;
        let mut probes = [(0u32, [0u32; 2], [0u32; 2]); BLOCK];
        for block in rows.chunks(BLOCK) {
            let mut count = 0;
            for &row in block {
                let point = points[row as usize];
                let x = (point.x - self.origin.x) * self.cells_per_unit;
                let y = (point.y - self.origin.y) * self.cells_per_unit;
                let is_on_map =
                    (x >= 0.0) & (y >= 0.0) & (x < self.extent[0]) & (y < self.extent[1]);
                let cell = [x as u32, y as u32];
                let bucket = self.bucket(cell.map(|at| at / SIDE as u32));
                let range = [self.starts[bucket], self.starts[bucket + 1]];
                probes[count % BLOCK] = (row, cell, range);
                count += usize::from(is_on_map & (range[0] != range[1]));
            }
            for &(row, cell, range) in &probes[..count] {
                let tile = cell.map(|at| at / SIDE as u32);
                let bit = 1u64 << (cell[1] % SIDE as u32 * SIDE as u32 + cell[0] % SIDE as u32);
                for entry in &self.entries[range[0] as usize..range[1] as usize] {
                    if ((entry.inside | entry.border) & bit != 0) & (entry.tile == tile) {
                        found.push(Candidate {
                            row,
                            zone: entry.zone,
                            needs_test: entry.inside & bit == 0,
                        });
                    }
                }
            }
        }
    }
}

/// One piece, drawn over whole tiles. A byte is one row of one tile.
struct Bitmap {
    corner: [usize; 2],
    tiles_across: usize,
    border: Vec<u8>,
    /// First the cells at which a row enters or leaves the area, then the cells within it.
    inside: Vec<u8>,
}

impl Bitmap {
    fn of(piece: &Piece, origin: Point, cells_per_unit: f64) -> Bitmap {
        let in_cells =
            |point: Point| [point.x - origin.x, point.y - origin.y].map(|at| at * cells_per_unit);
        let corner = in_cells(piece.bounds.low).map(|at| (at - 1.0) as usize / SIDE);
        let far = in_cells(piece.bounds.high).map(|at| (at + 2.0) as usize / SIDE);
        let tiles_across = far[0] - corner[0] + 1;
        let blank = vec![0; tiles_across * (far[1] - corner[1] + 1) * SIDE];
        let mut bitmap = Bitmap { corner, tiles_across, border: blank.clone(), inside: blank };

        let local = |point: Point| {
            let [x, y] = in_cells(Point { x: point.x + piece.turn, ..point });
            Point { x: x - (corner[0] * SIDE) as f64, y: y - (corner[1] * SIDE) as f64 }
        };
        let reach = [piece.reach.0, piece.reach.1].map(|reach| reach * cells_per_unit + SLACK);
        for edge in piece.part.paths.iter().flat_map(|path| path.points.windows(2)) {
            let (a, b) = (local(edge[0]), local(edge[1]));
            let (low, high) = if a.y <= b.y { (a, b) } else { (b, a) };
            bitmap.draw(low, high, reach, piece.part.is_area);
        }
        bitmap.fill();
        bitmap
    }

    fn draw(&mut self, low: Point, high: Point, reach: [f64; 2], is_area: bool) {
        let slope = (high.x - low.x) / (high.y - low.y);
        let x_at = |y: f64, if_level: f64| match y {
            _ if !slope.is_finite() => if_level,
            _ if y >= high.y => high.x,
            _ => low.x + (y.max(low.y) - low.y) * slope,
        };
        for row in (low.y - reach[1]) as usize..=(high.y + reach[1]) as usize {
            let (bottom, middle) = (row as f64, row as f64 + 0.5);
            let (from, to) =
                (x_at(bottom - reach[1], low.x), x_at(bottom + 1.0 + reach[1], high.x));
            let bytes = row * self.tiles_across;
            for cell in (from.min(to) - reach[0]) as usize..=(from.max(to) + reach[0]) as usize {
                self.border[bytes + cell / SIDE] |= 1 << (cell % SIDE);
            }
            if is_area && low.y <= middle && middle < high.y {
                let cell = x_at(middle, low.x) as usize;
                self.inside[bytes + cell / SIDE] ^= 1 << (cell % SIDE);
            }
        }
    }

    /// A running parity along each row. It can be wrong only in border cells.
    fn fill(&mut self) {
        for row in self.inside.chunks_mut(self.tiles_across) {
            let mut carried = 0u8;
            for byte in row {
                *byte = [1, 2, 4].into_iter().fold(*byte, |bits, by| bits ^ bits << by) ^ carried;
                carried = if *byte & 0x80 == 0 { 0 } else { 0xff };
            }
        }
    }

    fn cut(self, zone: u32, entries: &mut Vec<Entry>) {
        for up in 0..self.border.len() / self.tiles_across / SIDE {
            for across in 0..self.tiles_across {
                let gather = |bytes: &[u8]| {
                    u64::from_le_bytes(std::array::from_fn(|row| {
                        bytes[(up * SIDE + row) * self.tiles_across + across]
                    }))
                };
                let border = gather(&self.border);
                let inside = gather(&self.inside) & !border;
                if inside | border != 0 {
                    let tile = [(self.corner[0] + across) as u32, (self.corner[1] + up) as u32];
                    entries.push(Entry { inside, border, tile, zone });
                }
            }
        }
    }
}
