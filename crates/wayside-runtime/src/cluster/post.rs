//! One exchange of the dataflow. Workers send in numbered turns, and timely tells each of them when
//! all that was sent to it in a turn has come.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use timely::container::CapacityContainerBuilder;
use timely::dataflow::channels::pact::DistributorPact;
use timely::dataflow::operators::{Input, Operator, Probe};
use timely::dataflow::{InputHandle, ProbeHandle, Scope};

use super::letter::{ByAddress, Letter};
use crate::RunError;

type Letters = CapacityContainerBuilder<Letter>;
type ByTurn<T> = BTreeMap<u64, Vec<T>>;

pub struct Post<T> {
    worker: usize,
    input: InputHandle<u64, Letters>,
    frontier: ProbeHandle<u64>,
    arrived: Rc<RefCell<ByTurn<Letter>>>,
    /// The last that it sent, for its room.
    letter: Letter,
    /// What it sent to itself, which is never encoded.
    own: ByTurn<T>,
    /// The next turn to be taken.
    next: u64,
}

fn exchange(
    scope: Scope<'_, u64>,
    arrived: Rc<RefCell<ByTurn<Letter>>>,
) -> (InputHandle<u64, Letters>, ProbeHandle<u64>) {
    let (input, letters) = scope.new_input::<Letter>();
    let by_address = DistributorPact(|_| ByAddress);
    let delivered = letters.unary::<Letters, _, _, _>(by_address, "deliver", |_, _| {
        move |input, _| {
            input.for_each(|_, letter| {
                arrived.borrow_mut().entry(letter.turn()).or_default().push(std::mem::take(letter));
            });
        }
    });
    (input, delivered.probe().0)
}

impl<T: Serialize + DeserializeOwned> Post<T> {
    pub fn new(scope: Scope<'_, u64>, worker: usize) -> Post<T> {
        let arrived = Rc::default();
        let (input, frontier) = exchange(scope, Rc::clone(&arrived));
        let (letter, own) = Default::default();
        Post { worker, input, frontier, arrived, letter, own, next: 0 }
    }

    pub fn send(&mut self, to: usize, value: T) {
        let turn = *self.input.time();
        if to == self.worker {
            self.own.entry(turn).or_default().push(value);
        } else {
            self.letter.write(to, turn, &value);
            self.input.send_batch(&mut self.letter);
        }
    }

    /// Says that this worker sends no more in this turn.
    pub fn end_turn(&mut self) {
        self.input.advance_to(self.input.time() + 1);
    }

    /// How many turns this worker has ended, and not yet taken.
    pub fn lead(&self) -> u64 {
        self.input.time() - self.next
    }

    /// What came in the next turn, in no order, once every worker has ended it.
    pub fn take(&mut self) -> Result<Option<Vec<T>>, RunError> {
        if self.lead() == 0 || self.frontier.less_equal(&self.next) {
            return Ok(None);
        }
        let mut values = self.own.remove(&self.next).unwrap_or_default();
        for letter in self.arrived.borrow_mut().remove(&self.next).into_iter().flatten() {
            values.push(letter.read()?);
        }
        self.next += 1;
        Ok(Some(values))
    }
}
