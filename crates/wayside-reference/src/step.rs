//! Base events and runs: one condition, tried on every event with every binding.

use wayside_lang::program::Step;
use wayside_model::Text;
use wayside_model::matches::Binding;
use wayside_model::time::Duration;

use crate::found::Found;
use crate::pattern::{Demands, Search};
use crate::track::Sighting;
use crate::value::Scope;

impl<'a> Search<'a> {
    /// Each event with each binding, whether or not the condition holds. Those of one binding are
    /// together and in order.
    pub fn trials(&self, step: &Step, demands: &Demands) -> Vec<Found<'a>> {
        let tracks = step.source.as_ref().map_or(self.input, |rule| &self.earlier[&rule.name]);
        let (max_gap, forget, space) = (step.max_gap, self.rule.forget, self.space);
        let mut trials = Vec::new();
        for (id, track) in tracks.iter() {
            for binding in self.bindings(step, id, demands) {
                trials.extend((0..track.len()).map(|index| {
                    let event = Sighting { track, index, max_gap, forget, space };
                    Found::of_event(step.id, event, binding.clone())
                }));
            }
        }
        trials
    }

    fn bindings(&self, step: &Step, lead: &Text, demands: &Demands) -> Vec<Binding> {
        let with = |binding: &Binding, var: usize, id: &Text| {
            let mut binding = binding.clone();
            binding[var] = Some(id.clone());
            binding
        };
        let unbound = Binding::from_elem(None, self.rule.variables.len());
        let mut bindings = vec![with(&unbound, step.lead, lead)];
        for tie in &step.ties {
            let each_zone = |binding| tie.layer.zones.iter().map(move |zone| (binding, &zone.id));
            let choices = bindings.iter().flat_map(each_zone);
            bindings = choices.map(|(binding, id)| with(binding, tie.var, id)).collect();
        }
        bindings.retain(|binding| self.keeps_apart(binding, demands));
        bindings
    }

    pub fn base_events(&self, step: &Step, demands: &Demands) -> Vec<Found<'a>> {
        let condition = step.condition.to_expr();
        let mut trials = self.trials(step, demands);
        trials.retain(|trial| Scope::of_match(trial).at(trial.event()).holds(&condition));
        trials
    }

    pub fn runs(
        &self,
        step: &Step,
        lasting: Duration,
        is_episode: bool,
        demands: &Demands,
    ) -> Vec<Found<'a>> {
        let continues = |a: &Found, b: &Found| {
            a.binding == b.binding && a.event().linked_next().is_some_and(|it| it.turn() == b.last)
        };
        let has_lasted = |run: &Found| run.stamp.end - run.stamp.start >= lasting;
        let mut found = Vec::new();
        for run in self.base_events(step, demands).chunk_by(continues) {
            let mut so_far = (1..=run.len()).map(|length| whole(&run[..length]));
            found.extend(match is_episode {
                true => so_far.next_back().filter(has_lasted).map(|run| self.ended(run)),
                false => so_far.find(has_lasted),
            });
        }
        found
    }

    /// An episode is certain at the event that breaks it, after a silence, or when the input ends.
    fn ended(&self, run: Found<'a>) -> Found<'a> {
        let last = run.event();
        let broken = last.linked_next().map_or(last.time() + last.max_gap, Sighting::time);
        Found { at: broken.min(self.input_end), ..run }
    }
}

fn whole<'a>(run: &[Found<'a>]) -> Found<'a> {
    let mut whole = run[1..].iter().fold(run[0].clone(), |so_far, next| so_far.joined(next));
    // A later event may have started earlier, but the run starts with its first.
    whole.stamp.start = run[0].stamp.start;
    whole
}
