//! Speeding inside any of many polygons, each with its own limit.

use wayside_peer::{Grid, Result, argument, read_events, read_zones};

fn main() -> Result<()> {
    let zones = read_zones(&argument(2)?)?;
    let grid = Grid::new(&zones);
    let lowest_limit = zones.iter().map(|zone| zone.limit).fold(f64::MAX, f64::min);
    let mut matches = 0;
    read_events(&argument(1)?, |event| {
        if event.speed <= lowest_limit {
            return;
        }
        for &index in grid.near(event.x, event.y) {
            let zone = &zones[index as usize];
            if event.speed > zone.limit && zone.contains(event.x, event.y) {
                matches += 1;
            }
        }
    })?;
    println!("{matches}");
    Ok(())
}
