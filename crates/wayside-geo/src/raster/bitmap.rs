//! Draws one part of a zone on the raster's cells.

use wayside_model::location::Point;

use super::{Piece, SIDE};

/// In cells. Covers the rounding between a point's cell and an edge's.
const SLACK: f64 = 1e-3;

/// One piece, drawn over whole tiles. A byte is one row of one tile.
pub struct Bitmap {
    corner: [usize; 2],
    tiles_across: usize,
    border: Vec<u8>,
    /// First the cells at which a row enters or leaves the area, then the cells within it.
    inside: Vec<u8>,
}

impl Bitmap {
    pub fn of(piece: &Piece, origin: Point, cells_per_unit: f64) -> Bitmap {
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
        // A plain `as usize` costs several times as much.
        let whole = |cells: f64| (cells as i32).max(0) as usize;
        let slope = (high.x - low.x) / (high.y - low.y);
        let x_at = |y: f64, if_level: f64| match y {
            _ if !slope.is_finite() => if_level,
            _ if y >= high.y => high.x,
            _ if y <= low.y => low.x,
            _ => low.x + (y - low.y) * slope,
        };
        for row in whole(low.y - reach[1])..whole(high.y + reach[1]) + 1 {
            let bottom = f64::from(row as i32);
            let (from, to) =
                (x_at(bottom - reach[1], low.x), x_at(bottom + 1.0 + reach[1], high.x));
            let (west, east) = if from < to { (from, to) } else { (to, from) };
            let (first, last, bytes) =
                (whole(west - reach[0]), whole(east + reach[0]), row * self.tiles_across);
            let mut bits = u8::MAX << (first % SIDE);
            for tile in first / SIDE..last / SIDE {
                self.border[bytes + tile] |= std::mem::replace(&mut bits, u8::MAX);
            }
            self.border[bytes + last / SIDE] |= bits & u8::MAX >> (SIDE - 1 - last % SIDE);
            let middle = bottom + 0.5;
            if is_area && low.y <= middle && middle < high.y {
                let cell = whole(x_at(middle, low.x));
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

    /// Gives each tile that is not blank, with its cells that are inside and those on the border.
    pub fn cut(self, mut tile_of: impl FnMut([u32; 2], u64, u64)) {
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
                    tile_of(tile, inside, border);
                }
            }
        }
    }
}
