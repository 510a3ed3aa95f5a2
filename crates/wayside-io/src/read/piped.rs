//! Makes a reader of work that can only push its output, by running it on a thread.

use std::io::{self, Cursor, Read};
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::{Builder, JoinHandle};

use super::encoding::Bytes;
use super::packing::Damage;

/// The name of these threads. If a library panics on one, the input is reported as damaged.
pub const DECODING_THREAD: &str = "decoding";

struct Piped {
    pieces: Receiver<Vec<u8>>,
    piece: Cursor<Vec<u8>>,
    worker: Option<JoinHandle<io::Result<()>>>,
}

/// What `work` hands to its argument, which fails once nobody reads any more.
pub fn piped(
    work: impl FnOnce(&dyn Fn(Vec<u8>) -> io::Result<()>) -> io::Result<()> + Send + 'static,
) -> io::Result<Bytes> {
    let (sender, pieces) = sync_channel(2);
    let give = move |piece| sender.send(piece).map_err(io::Error::other);
    let worker = Builder::new().name(DECODING_THREAD.into()).spawn(move || work(&give))?;
    Ok(Box::new(Piped { pieces, piece: Cursor::default(), worker: Some(worker) }))
}

impl Read for Piped {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.piece.position() == self.piece.get_ref().len() as u64 {
            let Ok(piece) = self.pieces.recv() else {
                let outcome = self.worker.take().map_or(Ok(Ok(())), JoinHandle::join);
                outcome
                    .map_err(|_| Damage::error("it is damaged, and cannot be decoded".into()))??;
                return Ok(0);
            };
            self.piece = Cursor::new(piece);
        }
        self.piece.read(buffer)
    }
}
