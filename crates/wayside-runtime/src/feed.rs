//! Where the pool gets its work: chunks of the inputs in turn, or batches that were sorted.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

use wayside_io::{Chunk, Chunker, Decoded, Decoder, ReadError};
use wayside_model::batch::Batch;
use wayside_model::schema::Layout;

use crate::sort::Sorted;
use crate::{Inputs, RunError};

/// How soon a worker that waits for a silent stream notices that the run has failed or must stop.
const PATIENCE: Duration = Duration::from_millis(200);

pub enum Pulled {
    Chunk { input: usize, chunk: Chunk, decoder: Arc<Decoder> },
    Batch(Box<Batch>),
    NothingYet,
    End,
    Stop,
}

pub enum Piece {
    Read {
        input: usize,
        decoded: Box<Decoded>,
    },
    Sorted(Box<Batch>),
    End,
    /// The input is not over, but no more of it is read.
    Stop,
}

impl Pulled {
    /// The costly part, which any thread may do.
    pub fn decode(self) -> Piece {
        match self {
            Pulled::Chunk { input, chunk, decoder } => {
                Piece::Read { input, decoded: decoder.decode(chunk).into() }
            }
            Pulled::Batch(batch) => Piece::Sorted(batch),
            Pulled::NothingYet | Pulled::End => Piece::End,
            Pulled::Stop => Piece::Stop,
        }
    }
}

pub trait Feed: Send {
    fn pull(&mut self) -> Result<Pulled, RunError>;

    /// If so, all other work goes first.
    fn may_block(&self) -> bool {
        false
    }
}

pub struct InTurn<'a> {
    inputs: &'a mut Inputs,
    layout: Arc<Layout>,
    chunk_size: Option<usize>,
    next: usize,
    current: Option<(Chunker, Arc<Decoder>)>,
}

impl InTurn<'_> {
    pub fn new(inputs: &mut Inputs, layout: Arc<Layout>, chunk_size: Option<usize>) -> InTurn<'_> {
        InTurn { inputs, layout, chunk_size, next: 0, current: None }
    }
}

impl Feed for InTurn<'_> {
    fn pull(&mut self) -> Result<Pulled, RunError> {
        loop {
            if let Some((chunker, decoder)) = &mut self.current
                && let Some(chunk) = chunker.next_chunk()?
            {
                return Ok(Pulled::Chunk { input: self.next - 1, chunk, decoder: decoder.clone() });
            }
            if self.next == self.inputs.sources.len() {
                return Ok(Pulled::End);
            }
            let (mut chunker, decoder) = self.inputs.start(self.next, &self.layout)?;
            self.chunk_size.into_iter().for_each(|bytes| chunker.set_chunk_size(bytes));
            (self.current, self.next) = (Some((chunker, Arc::new(decoder))), self.next + 1);
        }
    }
}

/// A read from a stream cannot be interrupted, so it has a thread that nobody waits for.
pub struct Live {
    chunks: Receiver<Result<Chunk, ReadError>>,
    decoder: Arc<Decoder>,
    stop: Arc<AtomicBool>,
    patience: Duration,
}

impl Live {
    pub fn new(
        mut chunker: Chunker,
        decoder: Decoder,
        stop: Arc<AtomicBool>,
    ) -> Result<Live, RunError> {
        let (sender, chunks) = sync_channel(4);
        let maker = std::thread::current();
        let read = move || {
            std::iter::from_fn(|| chunker.next_chunk().transpose())
                .all(|it| sender.send(it).inspect(|()| maker.unpark()).is_ok())
        };
        std::thread::Builder::new().spawn(read).map_err(RunError::io("start a thread"))?;
        Ok(Live { chunks, decoder: Arc::new(decoder), stop, patience: PATIENCE })
    }

    /// One that never waits. The thread that made it is unparked when a chunk comes.
    #[cfg(feature = "cluster")]
    pub fn impatient(self) -> Live {
        Live { patience: Duration::ZERO, ..self }
    }
}

impl Feed for Live {
    fn may_block(&self) -> bool {
        true
    }

    fn pull(&mut self) -> Result<Pulled, RunError> {
        Ok(match self.chunks.recv_timeout(self.patience) {
            // Ctrl-C ends the writer of a pipe too, so what follows it may be a record cut short.
            _ if self.stop.load(Ordering::SeqCst) => Pulled::Stop,
            Ok(chunk) => Pulled::Chunk { input: 0, chunk: chunk?, decoder: self.decoder.clone() },
            Err(RecvTimeoutError::Timeout) => Pulled::NothingYet,
            Err(RecvTimeoutError::Disconnected) => Pulled::End,
        })
    }
}

impl Feed for Sorted {
    fn pull(&mut self) -> Result<Pulled, RunError> {
        Ok(self.next_batch()?.map_or(Pulled::End, |batch| Pulled::Batch(batch.into())))
    }
}
