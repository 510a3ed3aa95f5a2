//! Entering and leaving polygons. A first sighting does neither.

use wayside_peer::{Grid, Result, argument, entry, read_events, read_zones};

fn main() -> Result<()> {
    let zones = read_zones(&argument(2)?)?;
    let grid = Grid::new(&zones);
    let mut vehicles: Vec<Option<Vec<u32>>> = Vec::new();
    let mut now = Vec::new();
    let mut matches = 0;
    read_events(&argument(1)?, |event| {
        let near = grid.near(event.x, event.y).iter().copied();
        now.clear();
        now.extend(near.filter(|&zone| zones[zone as usize].contains(event.x, event.y)));
        let before = entry(&mut vehicles, event.id).get_or_insert_with(|| now.clone());
        if !before.iter().eq(&now) {
            matches += now.iter().filter(|zone| !before.contains(zone)).count();
            matches += before.iter().filter(|zone| !now.contains(zone)).count();
            before.clone_from(&now);
        }
    })?;
    println!("{matches}");
    Ok(())
}
