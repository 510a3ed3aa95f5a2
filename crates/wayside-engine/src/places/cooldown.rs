//! `cooldown`: when each binding was last reported.

use wayside_lang::term::Var;
use wayside_model::time::{Duration, Time};

use super::Moment;
use super::keyed::Keyed;
use crate::token::Token;

#[derive(Default)]
pub struct Cooldowns {
    pub reported: Keyed<Time>,
}

impl Cooldowns {
    pub fn fire(
        &mut self,
        pause: Duration,
        pair: Option<(Var, Var)>,
        tokens: &mut Vec<Token>,
        moment: Moment,
    ) -> Vec<Token> {
        let taken = tokens.len();
        tokens.sort_unstable_by(|a, b| {
            let by_subjects = || a.binding.iter().flatten().cmp(b.binding.iter().flatten());
            a.at.cmp(&b.at).then_with(by_subjects).then_with(|| a.line_key().cmp(&b.line_key()))
        });
        let is_news = |token: &Token| {
            let mut key = token.binding.clone();
            if let Some((a, b)) = pair.filter(|&(a, b)| key[a] > key[b]) {
                key.swap(a, b);
            }
            let is_news = self.reported.map.get(&key).is_none_or(|&last| token.at - last >= pause);
            if is_news {
                self.reported.map.insert(key, token.at);
            }
            is_news
        };
        let made = tokens.drain(..).filter(is_news).collect();
        self.reported.sweep(taken, |last| usize::from(moment.next() - *last < pause));
        made
    }
}
