//! Watches two vans from a program: `cargo run --example depot`.

use std::time::{Duration, UNIX_EPOCH};

use wayside::{Engine, Error, Event, EventForm, Rules};

const RULES: &str = "
    region depot = circle((11.5750, 48.1370), 150 m)

    rule left_depot each v when v(exits depot) emit driver = v.driver
    rule signal_lost each v when v() then no v() within 5 min
";
const MINUTE: Duration = Duration::from_secs(60);

fn main() -> Result<(), Error> {
    let rules = Rules::compile(RULES, EventForm::lon_lat())?;
    let mut engine = Engine::new(&rules);
    let start = UNIX_EPOCH + Duration::from_secs(1_800_000_000);

    for minute in 0..10 {
        let (time, lon) = (start + minute * MINUTE, 11.5750 + 0.001 * f64::from(minute));
        engine.push(Event::new("van-1", time).point(lon, 48.1370).field("driver", "D-104"))?;
        if minute < 2 {
            engine.push(Event::new("van-2", time).point(11.5751, 48.1371))?;
        }
        for found in engine.take_matches() {
            println!("{found}");
        }
    }

    // On a live feed, tell the engine the time now and then, so that silence is noticed.
    engine.advance_to(start + 20 * MINUTE);
    for found in engine.finish() {
        println!("{found}");
    }
    for warning in engine.warnings() {
        eprintln!("{warning}");
    }
    Ok(())
}
