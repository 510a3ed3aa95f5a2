//! `cooldown`: when each binding was last reported.

use wayside_model::time::{Duration, Time};

use super::Moment;
use super::keyed::Keyed;
use crate::token::Token;

#[derive(Default)]
pub struct Cooldowns {
    pub reported: Keyed<Time>,
}

impl Cooldowns {
    pub fn fire(&mut self, pause: Duration, tokens: &mut Vec<Token>, moment: Moment) -> Vec<Token> {
        let taken = tokens.len();
        tokens
            .sort_unstable_by(|a, b| a.at.cmp(&b.at).then_with(|| a.line_key().cmp(&b.line_key())));
        let is_news = |token: &Token| {
            let is_news =
                self.reported.map.get(&token.binding).is_none_or(|&last| token.at - last >= pause);
            if is_news {
                self.reported.map.insert(token.binding.clone(), token.at);
            }
            is_news
        };
        let made = tokens.drain(..).filter(is_news).collect();
        self.reported.sweep(taken, |last| usize::from(moment.next() - *last < pause));
        made
    }
}
