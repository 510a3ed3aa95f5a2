//! However the input is cut, shuffled, sorted or spread over threads, the matches are the same.
#![allow(clippy::unwrap_used)]

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use wayside_engine::Options;
use wayside_io::{ReadOptions, Reject, Source};
use wayside_lang::{NoFiles, compile};
use wayside_model::batch::Batch;
use wayside_model::event::Event;
use wayside_model::matches::Match;
use wayside_model::schema::{Layout, PlaceForm};
use wayside_model::time::{Duration, Stamp, Time};
use wayside_model::vectors::Vectors;
use wayside_runtime::{Inputs, MatchSink, Observer, Phase, RunError, Sequencer, Settings, run};

const RULES: &str = "
    rule rise each v when v(n > prev(n)) emit step = n - prev(n)
    rule high each v when episode v(n > 3)
    rule relay each a, b when a(n = 9) then b(n = 0) within 2 s
    rule busy each r: rise when r() group by step every 20 s emit size = step, times = count()
";

struct Collected(Vec<Match>);

impl MatchSink for Collected {
    fn write(&mut self, matches: &[&Match]) -> Result<(), RunError> {
        self.0.extend(matches.iter().copied().cloned());
        Ok(())
    }

    fn restart(&mut self) -> Result<(), RunError> {
        self.0.clear();
        Ok(())
    }
}

struct Unwatched;

impl Observer for Unwatched {
    fn begin(&mut self, _: Phase, _: Option<u64>) -> Result<(), RunError> {
        Ok(())
    }

    fn progress(&mut self, _: u64) {}

    fn rejects(&mut self, _: &str, rejects: &[Reject]) -> Result<(), RunError> {
        Err(RunError::NotUnderstood(format!("{rejects:?}")))
    }
}

/// Also says whether it had to sort.
fn matches(rows: &[(u32, String)], settings: &Settings) -> (Vec<Match>, bool) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, rows.iter().fold("id,time,n\n".to_string(), |text, row| text + &row.1))
        .unwrap();
    let inputs =
        Inputs::open(vec![Source::Path(file.path().into())], ReadOptions::default()).unwrap();
    let program = compile(RULES, &NoFiles, Some(inputs.schema())).unwrap();
    let mut collected = Collected(Vec::new());
    let summary = run(&program, inputs, settings, &mut collected, &mut Unwatched).unwrap();
    (collected.0, summary.was_sorted)
}

#[test]
fn any_order_chunks_memory_and_threads_give_the_matches_of_the_sorted_file() {
    for seed in 0..12 {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let mut rows: Vec<(u32, String)> = (0..1500)
            .map(|_| {
                let time = random.random_range(0..200);
                (
                    time,
                    format!(
                        "v{},{time},{}\n",
                        random.random_range(0..12),
                        random.random_range(0..10)
                    ),
                )
            })
            .collect();
        rows.sort_by_key(|row| row.0);
        // Some files go wrong only near their end, after matches have been written.
        rows[[0, 1400][seed as usize % 2]..].shuffle(random);
        let mut sorted = rows.clone();
        sorted.sort_by_key(|row| row.0);
        let (wanted, was_sorted) = matches(&sorted, &Settings::default());
        assert!(!was_sorted && (0..4).all(|rule| wanted.iter().any(|it| it.rule == rule)));

        let settings = Settings {
            threads: 1 + seed as usize % 4,
            // The smallest makes more runs than one merge takes.
            sort_memory: [1, 10_000, 1 << 30][seed as usize % 3],
            chunk_size: Some(random.random_range(20..90)),
            engine: Options { vectors: Vectors::PORTABLE, ..Options::default() },
            ..Settings::default()
        };
        assert!(matches(&sorted, &settings) == (wanted.clone(), false), "seed {seed}");
        assert!(matches(&rows, &settings) == (wanted, true), "seed {seed}");
    }
}

#[test]
fn a_stream_gives_the_events_that_were_in_time_in_a_stable_order() {
    let layout = Layout {
        intervals: false,
        place: PlaceForm::Nowhere,
        kinds: false,
        measures: [false; 5],
        fields: Vec::new(),
    };
    for seed in 0..200 {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let lateness = random.random_range(0..20);
        let ends: Vec<i64> = (0..300).map(|index| index / 3 + random.random_range(0..15)).collect();
        let is_in_time =
            |index: &usize| ends[*index] + lateness >= *ends[..=*index].iter().max().unwrap();
        let mut wanted: Vec<usize> = (0..ends.len()).filter(is_in_time).collect();
        wanted.sort_by_key(|&index| ends[index]);

        let (mut sequencer, mut epochs) = (Sequencer::new(Duration(lateness)), Vec::new());
        for part in Vec::from_iter(0..ends.len()).chunks(random.random_range(1..80)) {
            let (mut batch, mut late) = (Batch::new(layout.clone().into()), Vec::new());
            for (row, &index) in part.iter().enumerate() {
                let end = Time(ends[index]);
                batch.push_event(&Event::new(index.to_string().into(), Stamp { start: end, end }));
                late.extend(sequencer.judge(end).err().map(|_| row));
            }
            sequencer.add(batch, &late);
            epochs.extend(sequencer.release());
        }
        epochs.extend(sequencer.finish());
        let (mut released, mut seal) = (Vec::<usize>::new(), Time::MIN);
        for epoch in epochs {
            for (batch, row) in
                epoch.slices.iter().flat_map(|it| it.rows.clone().map(|row| (&it.batch, row)))
            {
                assert!(seal < batch.ends[row] && batch.ends[row] <= epoch.seal, "seed {seed}");
                released.push(batch.id(row).parse().unwrap());
            }
            seal = epoch.seal;
        }
        assert_eq!(released, wanted, "seed {seed}");
    }
}
