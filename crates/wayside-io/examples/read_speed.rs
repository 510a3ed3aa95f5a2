//! Measures how fast one thread reads a file's ids, times, locations and speeds.
//!
//! `cargo run --release -p wayside-io --example read_speed -- FILE`

use std::error::Error;
use std::sync::Arc;
use std::time::Instant;

use wayside_io::{Input, ReadCounts, ReadOptions, Source};
use wayside_model::schema::{Layout, Measure};

const ROUNDS: usize = 10;

fn main() -> Result<(), Box<dyn Error>> {
    let source = Source::Path(std::env::args_os().nth(1).ok_or("name a file of events")?.into());
    let mut fastest = f64::INFINITY;
    for round in 1..=ROUNDS {
        let began = Instant::now();
        let input = Input::open(&source, &ReadOptions::default())?;
        if round == 1 {
            println!("{}; {}", input.describe_format(), input.describe_time());
            input.roles().iter().for_each(|it| println!("  {} = {}", it.role, it.column));
        }
        let layout = Layout {
            intervals: input.schema().intervals,
            place: input.schema().place,
            kinds: false,
            measures: Measure::ALL.map(|measure| measure == Measure::Speed),
            fields: Vec::new(),
        };
        let (mut chunker, decoder) = input.start(Arc::new(layout));
        let (mut counts, mut bytes) = (ReadCounts::default(), 0);
        while let Some(chunk) = chunker.next_chunk()? {
            let decoded = decoder.decode(chunk);
            counts.merge(&decoded.counts);
            bytes += decoded.bytes;
        }
        fastest = fastest.min(began.elapsed().as_secs_f64());
        if round == ROUNDS {
            counts.warnings().iter().for_each(|warning| println!("{warning}"));
            let [rows, megabytes] = [counts.records, bytes].map(|it| it as f64 / fastest / 1e6);
            println!(
                "{} records; at best {rows:.1} million a second, {megabytes:.0} MB/s",
                counts.records
            );
        }
    }
    Ok(())
}
