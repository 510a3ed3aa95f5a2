//! The zone index: the papers' raster, with a cell size that adapts to the zones.
//!
//! A tile is 8 by 8 cells, and keeps two bits for each cell and zone: wholly inside, or near the
//! border. Only a point in a border cell needs geometry: a sketch, or else the exact test. Zones
//! of like size share a level, so a layer of stops and countries costs one look-up for each of a
//! few levels. A level's tiles wrap around a table, so empty land between two cities costs nothing.

mod bitmap;
mod level;
mod sketch;

use wayside_model::location::Point;
use wayside_model::vectors::Vectors;

use self::level::{Level, Scratch};
use crate::bounds::Bounds;
use crate::shape::{Part, Shape};
use crate::space::Space;

const SIDE: usize = 8;
/// A layer with few zones spends about this many tiles on them.
const TILES_TO_SPARE: usize = 16_384;
/// A zone may get tiles up to this many times finer or coarser than it wants.
const TOLERANCE: f64 = 4.0;

#[derive(Debug)]
pub struct Raster {
    levels: Vec<Level>,
    /// Some zone has several pieces, which may overlap.
    has_split_zones: bool,
}

/// One part of a zone, at one turn of the Earth.
pub struct Piece<'a> {
    zone: u32,
    part: &'a Part,
    turn: f64,
    reach: (f64, f64),
    bounds: Bounds,
    wanted_tile: f64,
}

/// A point that is in a zone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hit {
    pub row: u32,
    pub zone: u32,
}

/// Room for a look-up to work in, and for its answer.
pub struct Hits {
    vectors: Vectors,
    scratch: Scratch,
    found: Vec<Hit>,
}

impl Hits {
    pub fn new(vectors: Vectors) -> Hits {
        Hits { vectors, scratch: Scratch::default(), found: Vec::new() }
    }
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
                        (spare / shape.parts.len()).max(corners / 4).clamp(4, TILES_TO_SPARE);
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
        let has_split_zones = pieces.windows(2).any(|pair| pair[0].zone == pair[1].zone);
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
        let mut rest = &mut pieces[..];
        while let Some(smallest) = rest.first() {
            // A few unusually small zones do not get a level of their own.
            let tile =
                rest[rest.len() / 20].wanted_tile.min(smallest.wanted_tile * 8.0) * TOLERANCE;
            let count = rest.partition_point(|piece| piece.wanted_tile <= tile * TOLERANCE);
            let (tile, alike) = (tile.min(rest[count - 1].wanted_tile), rest.split_at_mut(count));
            alike.0.sort_by_key(|piece| piece.zone);
            levels.push(Level::new(alike.0, tile));
            rest = alike.1;
        }
        Raster { levels, has_split_zones }
    }

    /// Finds the zones that hold each of `rows`, which are in order. `contains` is the exact test.
    pub fn look_up<'a>(
        &self,
        (points, rows): (&[Point], &[u32]),
        contains: impl Fn(u32, Point) -> bool,
        hits: &'a mut Hits,
    ) -> &'a [Hit] {
        let Hits { vectors, scratch, found } = hits;
        found.clear();
        for level in &self.levels {
            vectors.run(
                #[inline(always)]
                || level.look_up((points, rows), &contains, scratch, found),
            );
        }
        if self.levels.len() > 1 {
            found.sort();
        }
        if self.has_split_zones {
            found.dedup();
        }
        found
    }
}
