//! Live streams, driven by a clock that the tests hold.
#![allow(clippy::unwrap_used, clippy::panic)]

mod annexes;
mod clocks;
mod crashes;
mod evidence;
mod limits;
mod rules;

use std::path::PathBuf;

use tempfile::TempDir;
use wayside_io::ReadOptions;
use wayside_model::time::{Duration, Time};
use wayside_runtime::RunError;
use wayside_runtime::live::{
    Budget, Clock, Compiled, Delivery, Found, Keep, LiveStream, Occasion, Receipt, Stop,
    Subscription, Timing, Work,
};

const START: i64 = 1_800_000_000;

fn at(second: i64) -> Time {
    Time((START + second) * 1000)
}

fn recorded(lateness: i64) -> Timing {
    Timing { clock: Clock::Recorded, lateness: Duration(lateness * 1000), ..Timing::default() }
}

/// Each row is an id, a second and the rest of its cells.
fn events(header: &str, rows: &[(&str, i64, &str)]) -> Work {
    let line = |(id, second, rest): &(&str, i64, &str)| format!("{id},{},{rest}\n", START + second);
    let text = format!("id,time,{header}\n{}", rows.iter().map(line).collect::<String>());
    Work::Events(Delivery::read(text.into_bytes(), &ReadOptions::default()).unwrap())
}

/// A stream, with an event base that outlives it.
struct Rig {
    home: TempDir,
    timing: Timing,
    now: Time,
    stream: LiveStream,
    stored: Time,
    matches: Vec<Found>,
    stops: Vec<Stop>,
}

impl Rig {
    fn new(timing: Timing, now: Time) -> Rig {
        let home = tempfile::tempdir().unwrap();
        let stream =
            LiveStream::open(&home.path().join("stream"), home.path(), timing, Time::MIN, now)
                .unwrap();
        Rig { home, timing, now, stream, stored: Time::MIN, matches: Vec::new(), stops: Vec::new() }
    }

    fn folder(&self) -> PathBuf {
        self.home.path().join("stream")
    }

    fn reopen(&mut self) -> Result<(), RunError> {
        self.stream =
            LiveStream::open(&self.folder(), self.home.path(), self.timing, self.stored, self.now)?;
        Ok(())
    }

    fn compile(&self, number: u64, source: &str) -> Compiled {
        let subscription =
            Subscription { number, version: 1, source: source.into(), uploads: Vec::new() };
        subscription.compile(self.home.path(), self.stream.status().form).unwrap()
    }

    fn commit(&mut self, work: Work) -> Result<Receipt, String> {
        self.stream.commit(vec![work], self.now).unwrap().remove(0)
    }

    fn fire(&mut self) {
        if let Some(fired) = self.stream.fire(self.now).unwrap() {
            self.matches.extend(fired.matches);
            self.stops.extend(fired.stops);
            self.stored = fired.seal;
        }
    }

    fn work(&mut self, work: Work) -> Receipt {
        let receipt = self.commit(work).unwrap();
        self.fire();
        receipt
    }

    fn put(&mut self, number: u64, source: &str) {
        self.work(Work::Put(self.compile(number, source)));
    }

    fn occasions(&self) -> Vec<Occasion> {
        let occasion = |it: &Found| {
            let agents = it.subjects.iter().enumerate().filter(|(bit, _)| it.zones >> bit & 1 == 0);
            Occasion {
                agents: agents.map(|it| it.1.to_string()).collect(),
                start: it.stamp.start,
                at: it.at,
            }
        };
        self.matches.iter().map(occasion).collect()
    }

    /// Events are kept for `keep`, and matches for a day.
    fn checkpoint(&mut self, keep: Duration) {
        let draft = self.stream.checkpoint(keep).unwrap().unwrap();
        draft
            .write(Keep { events: keep, matches: Duration::DAY }, &|range| {
                let overlaps = |it: &Occasion| it.at >= *range.start() && it.start <= *range.end();
                Ok(self.occasions().into_iter().filter(overlaps).collect())
            })
            .unwrap();
    }

    fn wait_until(&mut self, second: i64) {
        while self.now < at(second) {
            self.now = self.now + Duration(100);
            self.fire();
        }
    }

    /// Each as its subscription, its second and its subjects.
    fn seen(&self) -> Vec<String> {
        let brief = |it: &Found| {
            format!("{} {} {}", it.subscription, it.at.0 / 1000 - START, it.subjects.join(" "))
        };
        self.matches.iter().map(brief).collect()
    }
}
