//! `cooldown`: when each binding was last reported.

use wayside_lang::program::Cooldown;
use wayside_model::time::Time;

use super::Moment;
use super::keyed::Keyed;
use crate::token::Token;

#[derive(Default)]
pub struct Cooldowns {
    pub reported: Keyed<Time>,
}

impl Cooldowns {
    pub fn fire(&mut self, plan: &Cooldown, tokens: &mut Vec<Token>, moment: Moment) -> Vec<Token> {
        let taken = tokens.len();
        tokens
            .sort_unstable_by(|a, b| a.at.cmp(&b.at).then_with(|| a.line_order(plan.variables, b)));
        let is_news = |token: &Token| {
            let key = plan.per.key(&token.binding);
            let is_news =
                self.reported.map.get(&key).is_none_or(|&last| token.at - last >= plan.pause);
            if is_news || plan.needs_quiet {
                self.reported.map.insert(key, token.at);
            }
            is_news
        };
        let made = tokens.drain(..).filter(is_news).collect();
        self.reported.sweep(taken, |last| usize::from(moment.next() - *last < plan.pause));
        made
    }
}
