//! Shares the ground among several owners, in tiles that a hash scatters.

use wayside_model::location::Point;

use super::tiling::{Tile, Tiling};
use crate::space::Space;

/// A circle that touches more tiles than this goes to every owner.
const MOST_TILES: usize = 256;

#[derive(Clone, Copy)]
pub struct Territory {
    tiling: Tiling,
    owners: usize,
}

impl Territory {
    pub fn new(space: Space, tile_metres: f64, owners: usize) -> Territory {
        Territory { tiling: Tiling::new(space, tile_metres), owners }
    }

    #[inline]
    fn owner_of(&self, (row, column): Tile) -> usize {
        const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
        let mixed = (u64::from(row as u32) << 32 | u64::from(column as u32)).wrapping_mul(ODD);
        let hash = (mixed ^ mixed >> 29).wrapping_mul(ODD) >> 32;
        ((hash * self.owners as u64) >> 32) as usize
    }

    #[inline]
    pub fn owner(&self, point: Point) -> usize {
        self.owner_of(self.tiling.tile(point))
    }

    /// Adds the owner of every point within `metres` of `centre`, unless it is listed already.
    #[inline]
    pub fn add_owners(&self, centre: Point, metres: f64, owners: &mut Vec<usize>) {
        let (across, up) = self.tiling.reach(centre, metres);
        let [low, high] = [centre.y - up, centre.y + up].map(|y| self.tiling.row(y));
        let mut left = MOST_TILES;
        for row in low..high + 1 {
            for tile in self.tiling.tiles_across(row, centre.x, across) {
                left -= 1;
                if left == 0 {
                    owners.clear();
                    return owners.extend(0..self.owners);
                }
                let owner = self.owner_of(tile);
                if !owners.contains(&owner) {
                    owners.push(owner);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_circle_reaches_the_owner_of_each_of_its_points() {
        let spots = [(0.0, 0.0), (179.9999, 12.0), (-180.0, -70.0), (13.4, 52.5), (40.0, 89.9995)];
        for space in [Space::Metres, Space::Degrees] {
            let territory = Territory::new(space, 100.0, 64);
            for ((x, y), metres) in spots.into_iter().zip([1.0, 40.0, 90.0, 333.0, 20.0]) {
                let (centre, mut owners) = (Point { x, y }, Vec::new());
                territory.add_owners(centre, metres, &mut owners);
                for step in 0..720 {
                    let mut point =
                        space.along(centre, f64::from(step), metres / f64::from(1 + step / 360));
                    if space == Space::Degrees {
                        point.x = crate::space::wrap_longitude(point.x);
                    }
                    let is_outside = space.distance(point, centre) > metres;
                    assert!(is_outside || owners.contains(&territory.owner(point)), "{point:?}");
                }
            }
        }
    }
}
