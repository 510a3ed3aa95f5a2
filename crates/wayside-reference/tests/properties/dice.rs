//! Seeded choices. They take `&self`, so that one expression can make several.

use std::cell::RefCell;
use std::ops::RangeInclusive;

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub struct Dice(RefCell<ChaCha8Rng>);

impl Dice {
    /// Each `purpose` gets its own stream of choices from one seed.
    pub fn new(seed: u64, purpose: u64) -> Dice {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        random.set_stream(purpose);
        Dice(random.into())
    }

    pub fn int(&self, range: RangeInclusive<i64>) -> i64 {
        self.0.borrow_mut().random_range(range)
    }

    pub fn below(&self, count: usize) -> usize {
        self.int(0..=count as i64 - 1) as usize
    }

    pub fn percent(&self, chance: i64) -> bool {
        self.int(0..=99) < chance
    }

    pub fn pick<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// The text, or else nothing.
    pub fn maybe(&self, chance: i64, text: impl FnOnce() -> String) -> String {
        if self.percent(chance) { text() } else { String::new() }
    }

    pub fn join(
        &self,
        count: RangeInclusive<i64>,
        separator: &str,
        mut item: impl FnMut() -> String,
    ) -> String {
        (0..self.int(count)).map(|_| item()).collect::<Vec<_>>().join(separator)
    }

    pub fn shuffle<T>(&self, items: &mut [T]) {
        items.shuffle(&mut *self.0.borrow_mut());
    }
}
