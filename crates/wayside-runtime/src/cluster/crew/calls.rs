//! Questions and their answers between processes. They go as notes, so a busy hand delays none.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, mpsc};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Crew;
use super::plans::Sketch;
use crate::RunError;
use crate::cluster::link::lock;
use crate::cluster::wire::{Bytes, decode, encode};

/// Well within what a link takes at once.
const PART_BYTES: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
pub enum Question {
    Plan(Sketch),
    /// Whether these files of uploads can be read.
    Uploads(Vec<String>),
    Server(Bytes),
    /// For process 0, from one that has been told to stop.
    Stop,
}

/// Of a question or an answer.
#[derive(Serialize, Deserialize)]
struct Part {
    call: u64,
    is_answer: bool,
    is_last: bool,
    bytes: Bytes,
}

#[derive(Default)]
pub struct Calls {
    made: AtomicU64,
    unanswered: Mutex<HashMap<u64, mpsc::Sender<Vec<u8>>>>,
    is_asked_to_stop: AtomicBool,
}

impl Crew {
    pub(super) fn call<A: DeserializeOwned>(
        &self,
        process: usize,
        question: &Question,
    ) -> Result<A, RunError> {
        if process == self.process() {
            return decode(&self.answer(question)?);
        }
        let (call, (reply, answer)) =
            (self.calls.made.fetch_add(1, Ordering::Relaxed), mpsc::channel());
        lock(&self.calls.unanswered).insert(call, reply);
        // From here on, the end of the cluster ends the wait.
        self.cluster.board.check()?;
        self.send(process, (call, false), &encode(question));
        decode(&answer.recv().map_err(|_| self.cluster.ending())?)
    }

    fn send(&self, process: usize, (call, is_answer): (u64, bool), mut bytes: &[u8]) {
        let link = &self.cluster.links[process - usize::from(process > self.process())];
        loop {
            let part;
            (part, bytes) = bytes.split_at(bytes.len().min(PART_BYTES));
            link.send_note(&Part {
                call,
                is_answer,
                is_last: bytes.is_empty(),
                bytes: Bytes(part.into()),
            });
            if bytes.is_empty() {
                return;
            }
        }
    }

    fn answer(&self, question: &Question) -> Result<Vec<u8>, RunError> {
        match question {
            Question::Plan(sketch) => Ok(encode(&self.plan_from(sketch))),
            Question::Uploads(files) => Ok(encode(&self.open_uploads(files))),
            Question::Server(bytes) => (self.attendant)(&bytes.0),
            Question::Stop => {
                self.cluster
                    .board
                    .change(|_| self.calls.is_asked_to_stop.store(true, Ordering::Relaxed));
                Ok(encode(&()))
            }
        }
    }

    /// Until the cluster has ended.
    pub(super) fn take_calls(self: &Arc<Crew>) {
        let mut begun = HashMap::new();
        let error = std::iter::repeat_with(|| self.take_part(&mut begun)).find_map(Result::err);
        error.iter().for_each(|error| self.cluster.fail(error));
        lock(&self.calls.unanswered).clear();
    }

    fn take_part(
        self: &Arc<Crew>,
        begun: &mut HashMap<(usize, u64, bool), Vec<u8>>,
    ) -> Result<(), RunError> {
        let (process, note) = self.cluster.board.wait(|heard| {
            heard
                .peers
                .iter_mut()
                .enumerate()
                .find_map(|(at, it)| Some((at, it.notes.pop_front()?)))
        })?;
        let Part { call, is_answer, is_last, bytes } = decode(&note)?;
        let mut whole = begun.remove(&(process, call, is_answer)).unwrap_or_default();
        whole.extend(bytes.0);
        if !is_last {
            begun.insert((process, call, is_answer), whole);
        } else if is_answer {
            lock(&self.calls.unanswered).remove(&call).map(|reply| reply.send(whole));
        } else {
            self.spawn("answer", move |crew| {
                match decode(&whole).and_then(|it| crew.answer(&it)) {
                    Ok(answer) => crew.send(process, (call, true), &answer),
                    Err(error) => crew.cluster.fail(&error),
                }
            })?;
        }
        Ok(())
    }

    /// Asks process 0 to shut the cluster down.
    pub fn ask_to_stop(&self) {
        // It fails only if the cluster has ended already.
        let _: Result<(), _> = self.call(0, &Question::Stop);
    }

    /// Blocks until some process has asked this one to stop, or the cluster has ended.
    pub fn await_stop(&self) {
        let is_asked = || self.calls.is_asked_to_stop.load(Ordering::Relaxed);
        let _ = self.cluster.board.wait(|_| is_asked().then_some(()));
    }
}
