//! Runs rules over a stream's kept log, as `run` would over the same events in a file.

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use wayside_engine::{Budget, Ensemble, Epoch, Meter, Options, Plan, Tenant};
use wayside_model::batch::Batch;
use wayside_model::matches::Match;
use wayside_model::schema::Layout;
use wayside_model::time::{Duration, Time};

use super::entry::Events;
use super::kept::Kept;
use super::subscription::{Compiled, Found};
use crate::sort::Sorter;
use crate::{RunError, Sequencer, Settings};

const AUDITION: Duration = Duration(2_000);

/// A net of one user's rules, held to the limits that they would have on the stream.
pub struct Trial {
    pub shards: Ensemble,
    budget: Budget,
}

impl Trial {
    /// `rules` is how many the plan has.
    pub fn new(plan: Arc<Plan>, rules: usize, budget: Budget) -> Trial {
        let mut shards = Ensemble::new(plan.clone(), 1);
        *shards.meter() = Meter::new(&plan, &[Tenant { rules, budget }]);
        Trial { shards, budget }
    }

    pub fn run(&mut self, epoch: &Epoch) -> Result<Vec<Match>, RunError> {
        let matches = self.shards.run(epoch);
        match self.shards.meter().take_stopped()[..] {
            [] => Ok(matches),
            [(_, excess), ..] => Err(RunError::NotUnderstood(self.budget.complaint(excess))),
        }
    }
}

/// Gives the events that end in `range`, late ones included, as epochs. The last finishes the input.
pub fn replay(
    folder: &Path,
    layout: &Arc<Layout>,
    range: RangeInclusive<Time>,
    each: &mut dyn FnMut(&Epoch) -> Result<(), RunError>,
) -> Result<(), RunError> {
    let (kept, mut sorter) = (Kept::whole(folder)?, Sorter::new(Settings::default().sort_memory));
    for position in kept.around(*range.start(), Time::MAX) {
        for Events { rows, on_time, .. } in kept.read(position)? {
            let (mut batch, columns) = (Batch::new(layout.clone()), rows.columns(layout));
            let (wanted, mut cells) =
                ((0..on_time.end).filter(|&it| range.contains(&rows.ends[it])), Vec::new());
            wanted.for_each(|row| rows.push_to(row, &mut batch, &columns, &mut cells));
            if !batch.is_empty() {
                sorter.add(batch)?;
            }
        }
    }
    let (mut sorted, mut sequencer) = (sorter.finish()?, Sequencer::new(Duration::ZERO));
    let mut give = |epoch: Option<Epoch>| {
        epoch.into_iter().flat_map(Epoch::into_pieces).try_for_each(|it| each(&it))
    };
    while let Some(batch) = sorted.next_batch()? {
        batch.ends.last().into_iter().for_each(|&last| sequencer.advance_to(last));
        sequencer.add(batch, &[]);
        give(sequencer.release())?;
    }
    give(sequencer.finish())
}

/// Tries rules on the events just before `newest`. Gives the complaint if they would be stopped.
pub fn audition(folder: &Path, draft: &Compiled, newest: Time) -> Result<Option<String>, RunError> {
    if draft.form.is_none() {
        return Ok(None);
    }
    let plan = Plan::new(&draft.program, Options::default());
    let (layout, mut trial) = (plan.layout(), Trial::new(plan, draft.rules(), draft.budget));
    // On the stream the input never finishes, which would end all that is open at once.
    let mut run = |epoch: &Epoch| trial.run(&Epoch { is_last: false, ..epoch.clone() }).map(drop);
    match replay(folder, &layout, newest - AUDITION..=newest, &mut run) {
        Err(RunError::NotUnderstood(complaint)) => Ok(Some(complaint)),
        other => other.map(|()| None),
    }
}

/// Gives the first `limit` matches, and the number of all.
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
    let (layout, mut trial) = (plan.layout(), Trial::new(plan, draft.rules(), draft.budget));
    replay(folder, &layout, range, &mut |epoch| {
        let matches = trial.run(epoch)?;
        count += matches.len() as u64;
        first.extend(matches.iter().take(limit - first.len()).map(|it| draft.found(it)));
        Ok(())
    })?;
    Ok((first, count))
}
