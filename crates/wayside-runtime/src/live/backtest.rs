//! Runs draft rules over a stream's kept log, as `run` would over the same events in a file.

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use wayside_engine::{Ensemble, Epoch, Options, Plan};
use wayside_model::batch::Batch;
use wayside_model::time::{Duration, Time};

use super::entry::{Entry, Events, columns_for};
use super::log::read_kept;
use super::subscription::{Compiled, Found};
use crate::sort::Sorter;
use crate::{RunError, Sequencer, Settings};

/// Over the events that end in `range`, late ones included. Gives the first `limit` matches, and
/// the number of all.
pub fn backtest(
    folder: &Path,
    draft: &Compiled,
    range: RangeInclusive<Time>,
    limit: usize,
) -> Result<(Vec<Found>, u64), RunError> {
    let (mut first, mut count) = (Vec::new(), 0);
    if draft.form.is_none() {
        return Ok((first, count));
    }
    let plan = Plan::new(&draft.program, Options::default());
    let (layout, mut sorter) = (plan.layout(), Sorter::new(Settings::default().sort_memory));
    read_kept(folder, &mut |entry| {
        let Entry::Events(Events { names, on_time, late, .. }) = entry else { return Ok(()) };
        let (mut batch, columns) = (Batch::new(Arc::clone(&layout)), columns_for(&layout, &names));
        let rows = on_time.iter().chain(&late).filter(|row| range.contains(&row.end()));
        rows.for_each(|row| row.push_to(&mut batch, &columns));
        if batch.is_empty() { Ok(()) } else { sorter.add(batch) }
    })?;
    let (mut sorted, mut shards) = (sorter.finish()?, Ensemble::new(plan, 1));
    let mut sequencer = Sequencer::new(Duration::ZERO);
    let mut run = |epoch: Option<Epoch>| {
        let matches = epoch.map_or(Vec::new(), |epoch| shards.run(&epoch));
        count += matches.len() as u64;
        first.extend(matches.iter().take(limit - first.len()).map(|it| draft.found(it)));
    };
    while let Some(batch) = sorted.next_batch()? {
        batch.ends.last().into_iter().for_each(|&last| sequencer.advance_to(last));
        sequencer.add(batch, &[]);
        run(sequencer.release());
    }
    run(sequencer.finish());
    Ok((first, count))
}
