//! The transitions that remember nothing.

use std::mem::take;

use wayside_lang::net::{Action, End};
use wayside_lang::program::Rule;
use wayside_lang::term::Fold;
use wayside_model::Text;
use wayside_model::event::Event;
use wayside_model::matches::{Match, Turn};

use crate::epoch::Relayed;
use crate::tally::{ANY_TURN, Tally};
use crate::token::Token;

pub fn fire_at_once(action: &Action, inputs: &mut [Vec<Token>]) -> Vec<Token> {
    let mut tokens = take(&mut inputs[0]);
    match action {
        Action::Either => {
            // The sort is stable, so of two that are the same the left one stays.
            tokens.append(&mut inputs[1]);
            tokens.sort_by(|a, b| {
                (a.at, a.digest, a.stamp, &a.binding).cmp(&(b.at, b.digest, b.stamp, &b.binding))
            });
            tokens.dedup_by(|a, b| {
                (a.at, a.digest, a.stamp, &a.binding) == (b.at, b.digest, b.stamp, &b.binding)
            });
        }
        Action::Select { filter, keys } => {
            tokens.retain(|token| {
                filter.as_ref().is_none_or(|filter| token.evaluate(filter).is_true())
            });
            for token in &mut tokens {
                for key in keys {
                    let text = token.evaluate(key).to_text();
                    token.binding.push(text);
                }
            }
        }
        Action::Values { values, having } => tokens.retain_mut(|token| {
            token.slots = values
                .iter()
                .map(|it| Tally::Last(ANY_TURN, token.evaluate(it).to_value()))
                .collect();
            having.as_ref().is_none_or(|having| token.evaluate(having).is_true())
        }),
        // The streams fire these, and leave the tokens that they made as their input.
        _ => {}
    }
    tokens
}

/// What of a rule's end goes into its matches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Ending {
    position: u32,
    variables: u16,
    values: usize,
}

impl Ending {
    pub fn of(end: &End) -> Ending {
        Ending { position: end.position, variables: end.variables as u16, values: end.values }
    }
}

#[inline]
pub fn to_match(end: Ending, token: Token) -> Match {
    let Token { at, stamp, binding, location, parts, last, digest, slots, .. } = token;
    let values =
        slots.iter().take(end.values).map(|slot| slot.value(Fold::Latest).to_value()).collect();
    Match {
        rule: end.position,
        at,
        stamp,
        binding,
        variables: end.variables,
        location,
        values,
        parts,
        last,
        digest,
    }
}

/// `tokens` are all of one rule's matches in an epoch, which act in the order of the output.
pub fn to_events(end: &End, tokens: Vec<Token>) -> Vec<Relayed> {
    let mut matches: Vec<Match> =
        tokens.into_iter().map(|token| to_match(Ending::of(end), token)).collect();
    matches.sort_unstable_by(Match::line_order);
    let names: Vec<Text> =
        (0..end.variables + end.values).map(|index| Rule::field_name(index).into()).collect();
    let relay = |(found, line): (&Match, u64)| {
        let id =
            found.binding.iter().flatten().next().cloned().unwrap_or_else(|| Text::new(&end.name));
        let texts = found.binding[..end.variables]
            .iter()
            .cloned()
            .chain(found.values.iter().map(|it| it.as_ref().to_text()));
        let fields = names.iter().cloned().zip(texts.map(Option::unwrap_or_default)).collect();
        let event =
            Event { location: found.location.clone(), fields, ..Event::new(id, found.stamp) };
        Relayed {
            event,
            turn: Turn::of_match(found.at, end.position, line),
            digest: found.id(&end.name),
        }
    };
    matches
        .chunk_by(|a, b| a.at == b.at)
        .flat_map(|instant| instant.iter().zip(0..))
        .map(relay)
        .collect()
}
