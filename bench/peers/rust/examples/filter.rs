//! Speeding inside one polygon.

use wayside_peer::{Result, argument, read_events, read_zones};

fn main() -> Result<()> {
    let district = read_zones(&argument(2)?)?.pop().ok_or("there is no zone")?;
    let mut matches = 0;
    read_events(&argument(1)?, |event| {
        if event.speed > district.limit && district.contains(event.x, event.y) {
            matches += 1;
        }
    })?;
    println!("{matches}");
    Ok(())
}
