//! Base events and runs: one condition, tried on every event with every binding.

use wayside_lang::program::{Among, Step, Tie};
use wayside_lang::term::Ending;
use wayside_model::Text;
use wayside_model::matches::Binding;
use wayside_model::time::Duration;

use crate::found::Found;
use crate::partner;
use crate::pattern::{Demands, Search};
use crate::track::Sighting;
use crate::value::Scope;

impl<'a> Search<'a> {
    /// Each event with each binding of the zones and of the partners in sight, whether or not the
    /// condition holds. Those of one binding are together and in order.
    pub fn trials(&self, step: &Step, demands: &Demands) -> Option<Vec<Found<'a>>> {
        let tracks = step.source.as_ref().map_or(self.input, |rule| &self.earlier[&rule.name]);
        let (max_gap, forget) = (step.max_gap, self.rule.forget);
        let (space, partners) = (self.space, self.partners);
        let mut trials = Vec::new();
        for (id, track) in tracks.iter() {
            let mut binding = Binding::from_elem(None, self.rule.variables.len());
            binding[step.lead] = Some(id.clone());
            trials.extend((0..track.len()).map(|index| {
                let event =
                    Sighting { track, index, max_gap, forget, space, peers: tracks, partners };
                Found::of_event(step.id, event, binding.clone())
            }));
        }
        for tie in &step.ties {
            trials = self.tied(&trials, tie)?;
        }
        trials.retain(|trial| self.keeps_apart(&trial.binding, demands));
        trials.sort_by(|a, b| a.binding.cmp(&b.binding));
        Some(trials)
    }

    /// Each of `trials` with each id that one more variable can take.
    fn tied(&self, trials: &[Found<'a>], tie: &Tie) -> Option<Vec<Found<'a>>> {
        let ids: Vec<&Text> = match &tie.among {
            Among::Zones(layer, _) => layer.zones.iter().map(|zone| &zone.id).collect(),
            Among::Partners(_) => self.partners[&tie.var].iter().map(|(id, _)| id).collect(),
        };
        self.spend(trials.len() * ids.len())?;
        let mut longer = Vec::new();
        for mut trial in trials.iter().cloned() {
            for &id in &ids {
                trial.binding[tie.var] = Some(id.clone());
                let is_candidate = match &tie.among {
                    Among::Zones(..) => true,
                    Among::Partners(partners) => partner::is_in_sight(&trial, tie.var, partners),
                };
                if is_candidate {
                    longer.push(trial.clone());
                }
            }
        }
        Some(longer)
    }

    pub fn base_events(&self, step: &Step, demands: &Demands) -> Option<Vec<Found<'a>>> {
        let condition = step.condition.to_expr();
        let mut trials = self.trials(step, demands)?;
        trials.retain(|trial| Scope::of_match(trial).at(trial.event()).holds(&condition));
        Some(trials)
    }

    pub fn runs(
        &self,
        step: &Step,
        lasting: Duration,
        is_episode: bool,
        allowing: Option<Duration>,
        demands: &Demands,
    ) -> Option<Vec<Found<'a>>> {
        let continues = |a: &Found, b: &Found| {
            let may_skip = allowing.is_some_and(|it| b.at - a.at <= it);
            let mut next = later(a.event()).take(if may_skip { usize::MAX } else { 1 });
            a.binding == b.binding && next.any(|it| it.turn() == b.last)
        };
        let has_lasted = |run: &Found| run.stamp.end - run.stamp.start >= lasting;
        let mut found = Vec::new();
        for run in self.base_events(step, demands)?.chunk_by(continues) {
            let mut so_far = (1..=run.len()).map(|length| whole(&run[..length]));
            found.extend(match is_episode {
                true => {
                    so_far.next_back().filter(has_lasted).map(|run| self.ended(step, run, allowing))
                }
                false => so_far.find(has_lasted),
            });
        }
        Some(found)
    }

    /// An episode is certain once an event has failed and the time allowed has passed, after a
    /// silence, or when the input ends.
    fn ended(&self, step: &Step, run: Found<'a>, allowing: Option<Duration>) -> Found<'a> {
        let last = run.event();
        let overdue = last.time() + allowing.unwrap_or_default();
        let silent = later(last).last().unwrap_or(last).time() + last.max_gap;
        let ends = [
            last.linked_next().map(|failed| (failed.time().max(overdue), Ending::Condition)),
            Some((silent, Ending::Silence)),
            Some((self.input_end, Ending::Input)),
        ];
        let (at, ending) =
            ends.into_iter().flatten().min_by_key(|it| it.0).unwrap_or((silent, Ending::Silence));
        Found { at, endings: vec![(step.id, ending)], ..run }
    }
}

/// The rest of its linked series.
fn later(event: Sighting) -> impl Iterator<Item = Sighting> {
    std::iter::successors(event.linked_next(), |it| it.linked_next())
}

fn whole<'a>(run: &[Found<'a>]) -> Found<'a> {
    let mut whole = run[1..].iter().fold(run[0].clone(), |so_far, next| so_far.joined(next));
    // A later event may have started earlier, but the run starts with its first.
    whole.stamp.start = run[0].stamp.start;
    whole
}
