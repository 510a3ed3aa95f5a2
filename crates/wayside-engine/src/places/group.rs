//! `group by`: one running tally for each key and open window.

use std::collections::BTreeMap;

use foldhash::HashMap;
use wayside_lang::net::{Group, Item, Transition};
use wayside_model::matches::Binding;
use wayside_model::time::Stamp;

use super::Moment;
use crate::snapshot::{Inheritance, Snapshot, SnapshotError};
use crate::tally::{ANY_TURN, Tally};
use crate::token::{Token, key_group};

/// Each token is the group's match so far.
#[derive(Default)]
pub struct Groups(BTreeMap<Stamp, HashMap<Binding, Token>>);

impl Groups {
    pub fn fire(
        &mut self,
        plan: &Group,
        tokens: &mut Vec<Token>,
        moment: Moment,
        made: &mut Vec<Token>,
    ) {
        tokens.sort_unstable_by(|a, b| a.order_with(plan.variables, b));
        let mut known = None;
        for mut token in tokens.drain(..) {
            let when = (token.at, plan.schedule.upstream.is_some().then_some(token.stamp));
            let window = match known {
                Some((same, window)) if same == when => window,
                _ => known.insert((when, plan.schedule.window_of(token.stamp, token.at))).1,
            };
            let group =
                self.0.entry(window).or_default().entry(token.key(&plan.key)).or_insert_with_key(
                    |key| Token {
                        stamp: window,
                        digest: 0,
                        binding: key.clone(),
                        slots: vec![Tally::Empty; plan.items.len()],
                        ..token.signal(token.signal, token.at)
                    },
                );
            token.slots.iter_mut().for_each(Tally::settle);
            for (slot, item) in group.slots.iter_mut().zip(&plan.items) {
                match item {
                    Item::Merged(index) => {
                        slot.merge(token.slots.get(*index).unwrap_or(&Tally::Empty))
                    }
                    Item::Across(fold, value) => {
                        slot.merge(&Tally::of(*fold, ANY_TURN, token.evaluate(value), false))
                    }
                }
            }
            (group.last, group.location) = (token.last, token.location);
        }
        while let Some(entry) = self.0.first_entry() {
            let closing = plan.schedule.closing(*entry.key());
            if closing > moment.seal && !moment.is_last {
                break;
            }
            made.extend(
                entry
                    .remove()
                    .into_values()
                    .map(|group| Token { at: closing.min(moment.seal), ..group }),
            );
        }
    }

    pub fn bytes(&self) -> usize {
        self.0.values().flat_map(HashMap::values).map(|it| size_of::<Binding>() + it.bytes()).sum()
    }

    pub fn save(&self, transition: &Transition, snapshot: &mut Snapshot) {
        for group in self.0.values().flat_map(HashMap::values) {
            snapshot.put(transition.id, key_group(transition.home, &group.binding), group);
        }
    }

    pub fn load(
        &mut self,
        transition: &Transition,
        from: &Inheritance,
    ) -> Result<(), SnapshotError> {
        for group in from.of::<Token>(transition.id)? {
            self.0.entry(group.stamp).or_default().insert(group.binding.clone(), group);
        }
        Ok(())
    }
}
