//! Above 20 m/s, and then below 5 m/s within 10 s. One incident gives one match.

use wayside_peer::{Result, argument, entry, read_events};

fn main() -> Result<()> {
    let mut last_fast: Vec<Option<u64>> = Vec::new();
    let mut matches = 0;
    read_events(&argument(1)?, |event| {
        if event.speed > 20.0 {
            *entry(&mut last_fast, event.id) = Some(event.time);
        } else if event.speed < 5.0
            && entry(&mut last_fast, event.id).take().is_some_and(|fast| event.time - fast <= 10)
        {
            matches += 1;
        }
    })?;
    println!("{matches}");
    Ok(())
}
