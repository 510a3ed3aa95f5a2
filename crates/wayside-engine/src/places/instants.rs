//! Deals out the tokens of several inputs, an instant at a time.

use std::vec::Drain;

use wayside_model::time::Time;

use crate::token::Token;

pub struct Instants<'a> {
    inputs: Vec<Drain<'a, Token>>,
    pub count: usize,
}

impl<'a> Instants<'a> {
    pub fn new(inputs: &'a mut [Vec<Token>]) -> Instants<'a> {
        let count = inputs.iter().map(Vec::len).sum();
        let sorted = |tokens: &'a mut Vec<Token>| {
            tokens.sort_unstable_by(Token::order);
            tokens.drain(..)
        };
        Instants { inputs: inputs.iter_mut().map(sorted).collect(), count }
    }

    pub fn next(&self) -> Option<Time> {
        self.inputs.iter().filter_map(|input| input.as_slice().first()).map(|token| token.at).min()
    }

    pub fn coming(&self, port: usize) -> &[Token] {
        self.inputs[port].as_slice()
    }

    /// The tokens of one input at `now`, the earliest event first.
    pub fn take(&mut self, port: usize, now: Time) -> impl Iterator<Item = Token> {
        let input = &mut self.inputs[port];
        std::iter::from_fn(move || {
            input.as_slice().first().filter(|it| it.at == now).is_some().then(|| input.next())?
        })
    }
}
