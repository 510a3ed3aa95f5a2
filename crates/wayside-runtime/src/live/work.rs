//! What a stream is asked to do, and the entries of the log that this becomes.

use wayside_model::time::Time;

use super::delivery::{Delivery, Receipt};
use super::entry::Entry;
use super::judge::{Clock, Judge, Timing};
use super::subscription::Compiled;

pub enum Work {
    Events(Delivery),
    /// Activates it, in place of any with its number. On a live stream with a large net, that waits
    /// for [`super::LiveStream::adopt`].
    Put(Compiled),
    Remove(u64),
    /// Seals a recorded stream up to and including this time.
    Advance(Time),
    Retime(Timing),
    /// A source has a backlog, or soon will. A live clock follows it, as after a restart.
    CatchUp,
}

impl Work {
    pub fn events(&self) -> usize {
        if let Work::Events(delivery) = self { delivery.len() } else { 0 }
    }
}

/// `segment` is the log's. Also gives the program of a [`Entry::Put`].
pub fn decide(
    judge: &mut Judge,
    work: Work,
    is_known: impl Fn(u64) -> bool,
    (segment, now): (u64, Time),
) -> Result<(Vec<Entry>, Option<Compiled>, Receipt), String> {
    let (entry, compiled) = match work {
        Work::Events(delivery) if delivery.rows.annexed.is_some_and(|it| it.segment != segment) => {
            return Ok((Vec::new(), None, Receipt { is_misplaced: true, ..Receipt::default() }));
        }
        Work::Events(delivery) => {
            let is_repeat = is_known(delivery.digest);
            return judge
                .judge(delivery, is_repeat, now)
                .map(|(entries, receipt)| (entries, None, receipt));
        }
        Work::Put(compiled) => (
            Some(Entry::Put(compiled.subscription.clone(), judge.past.seal, compiled.budget)),
            Some(compiled),
        ),
        Work::Remove(number) => (Some(Entry::Remove(number)), None),
        Work::Advance(_) if judge.timing.clock == Clock::Live => {
            return Err("only the wall clock moves a live stream's time".into());
        }
        Work::Advance(seal) if !seal.is_supported() => {
            return Err("that time is outside the years 1 to 9998".into());
        }
        Work::Advance(seal) => ((seal > judge.past.seal).then_some(Entry::Seal(seal)), None),
        Work::CatchUp => {
            judge.begin_catch_up(now);
            (None, None)
        }
        Work::Retime(timing) => {
            Judge::check(timing, judge.past.form)?;
            judge.timing = timing;
            (None, None)
        }
    };
    Ok((Vec::from_iter(entry), compiled, Receipt::default()))
}
