//! The connection between two processes. It carries timely's bytes, and beside them what timely
//! lacks: heartbeats, notes for joining, and word of why a process stops.
//!
//! timely panics when a socket fails. So it never sees a failure: the link puts that on the
//! [`Board`], where the workers find it, and leaves timely's thread parked until the process ends.

use std::collections::VecDeque;
use std::io::{self, BufReader, ErrorKind, IoSlice, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use timely::communication::allocator::zero_copy::stream::Stream;

use super::wire::{decode, encode};
use crate::RunError;

/// A frame is one of these, its length as four bytes, little end first, and so many bytes.
const BEAT: u8 = 0;
const DATA: u8 = 1;
const NOTE: u8 = 2;
/// Data may follow, so timely must do the reading from here on.
const START: u8 = 3;
const VERDICT: u8 = 4;
const LONGEST_FRAME: usize = 64 << 20;

/// How a run ended, as a process that did not see it for itself tells it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verdict {
    pub status: u8,
    pub message: String,
}

impl Verdict {
    pub const SUCCESS: Verdict = Verdict { status: 0, message: String::new() };
}

impl From<Verdict> for RunError {
    fn from(Verdict { status, message }: Verdict) -> RunError {
        RunError::Cluster { status, message }
    }
}

#[derive(Clone, Default)]
pub struct Peer {
    pub notes: VecDeque<Vec<u8>>,
    pub has_started: bool,
    /// It has given its verdict, or is lost.
    pub is_gone: bool,
}

pub struct Heard {
    /// The first that was given.
    pub verdict: Option<Verdict>,
    /// By process.
    pub peers: Vec<Peer>,
}

/// What one process has heard on all its links.
pub struct Board {
    heard: Mutex<Heard>,
    changed: Condvar,
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Board {
    pub fn new(processes: usize) -> Board {
        let heard = Heard { verdict: None, peers: vec![Peer::default(); processes] };
        Board { heard: Mutex::new(heard), changed: Condvar::new() }
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut Heard) -> T) -> T {
        let result = change(&mut lock(&self.heard));
        self.changed.notify_all();
        result
    }

    /// Fails once the run is over.
    pub fn check(&self) -> Result<(), RunError> {
        lock(&self.heard).verdict.clone().map_or(Ok(()), |verdict| Err(verdict.into()))
    }

    /// Until `find` does, or the run is over. A peer that falls silent ends it.
    pub fn wait<T>(&self, mut find: impl FnMut(&mut Heard) -> Option<T>) -> Result<T, RunError> {
        let mut heard = lock(&self.heard);
        loop {
            match (find(&mut heard), &heard.verdict) {
                (Some(found), _) => return Ok(found),
                (None, Some(verdict)) => return Err(verdict.clone().into()),
                _ => heard = self.changed.wait(heard).unwrap_or_else(PoisonError::into_inner),
            }
        }
    }

    pub fn wait_at_most(&self, time: Duration, is_done: impl Fn(&Heard) -> bool) {
        drop(self.changed.wait_timeout_while(lock(&self.heard), time, |heard| !is_done(heard)));
    }
}

struct Incoming {
    reader: BufReader<TcpStream>,
    /// Of the frame of data at hand.
    left: usize,
}

pub struct Link {
    pub process: usize,
    /// Such as "process 1 at a:7000".
    name: String,
    socket: TcpStream,
    outgoing: Mutex<()>,
    incoming: Mutex<Incoming>,
    silence: Duration,
    board: Arc<Board>,
    /// In bytes.
    pub received: AtomicU64,
}

impl Link {
    /// The peer is lost once nothing has come from it for `silence`.
    pub fn open(
        (process, name): (usize, String),
        socket: TcpStream,
        silence: Duration,
        board: Arc<Board>,
    ) -> io::Result<Arc<Link>> {
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(silence))?;
        let incoming =
            Mutex::new(Incoming { reader: BufReader::new(socket.try_clone()?), left: 0 });
        let (outgoing, received) = Default::default();
        let link =
            Arc::new(Link { process, name, socket, outgoing, incoming, silence, board, received });
        let (beating, listening) = (link.clone(), link.clone());
        std::thread::Builder::new().spawn(move || {
            while beating.try_send(BEAT, &[]).is_ok() {
                std::thread::sleep((silence / 5).min(Duration::from_secs(1)));
            }
        })?;
        std::thread::Builder::new().spawn(move || listening.listen_until_start())?;
        Ok(link)
    }

    fn try_send(&self, kind: u8, bytes: &[u8]) -> io::Result<()> {
        let (kind, length) = ([kind], (bytes.len() as u32).to_le_bytes());
        // In one call, so that the peer is woken once.
        let mut parts = &mut [&kind[..], &length, bytes].map(IoSlice::new)[..];
        let _turn = lock(&self.outgoing);
        while !parts.is_empty() {
            match (&self.socket).write_vectored(parts) {
                Ok(0) => return Err(ErrorKind::WriteZero.into()),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                written => IoSlice::advance_slices(&mut parts, written?),
            }
        }
        Ok(())
    }

    /// A failure is left for the reader to find, after any verdict that came before it.
    fn send(&self, kind: u8, bytes: &[u8]) {
        let _ = self.try_send(kind, bytes);
    }

    pub fn send_note(&self, note: &impl Serialize) {
        self.send(NOTE, &encode(note));
    }

    pub fn send_start(&self) {
        self.send(START, &[]);
    }

    pub fn send_verdict(&self, verdict: &Verdict) {
        self.send(VERDICT, &encode(verdict));
    }

    fn listen_until_start(&self) {
        let mut incoming = lock(&self.incoming);
        loop {
            match self.next_frame(&mut incoming) {
                Ok(BEAT | NOTE) => {}
                Ok(START | VERDICT) => return,
                Ok(_) => return self.lose(&ErrorKind::InvalidData.into()),
                Err(error) => return self.lose(&error),
            }
        }
    }

    /// Gives its kind. Data is left to be read, and anything else goes on the board.
    fn next_frame(&self, incoming: &mut Incoming) -> io::Result<u8> {
        let mut head = [0; 5];
        incoming.reader.read_exact(&mut head)?;
        let [kind, length @ ..] = head;
        let length = u32::from_le_bytes(length) as usize;
        if kind > VERDICT || length > LONGEST_FRAME {
            return Err(ErrorKind::InvalidData.into());
        }
        self.received.fetch_add((head.len() + length) as u64, Ordering::Relaxed);
        if matches!(kind, BEAT | DATA) {
            incoming.left = length;
            return Ok(kind);
        }
        let mut bytes = vec![0; length];
        incoming.reader.read_exact(&mut bytes)?;
        match kind {
            NOTE => self.board.change(|it| it.peers[self.process].notes.push_back(bytes)),
            START => self.board.change(|it| it.peers[self.process].has_started = true),
            _ => self.end(decode(&bytes).map_err(|_| ErrorKind::InvalidData)?),
        }
        Ok(kind)
    }

    fn end(&self, verdict: Verdict) {
        self.board.change(|heard| {
            heard.verdict.get_or_insert(verdict);
            heard.peers[self.process].is_gone = true;
        });
    }

    fn lose(&self, error: &io::Error) {
        let cause = match error.kind() {
            ErrorKind::WouldBlock | ErrorKind::TimedOut => {
                format!("nothing has come from it for {} s", self.silence.as_secs_f64())
            }
            ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset => "its connection closed".into(),
            _ => error.to_string(),
        };
        self.end(Verdict { status: 1, message: format!("{} is lost: {cause}", self.name) });
        // That frees a writer who waits for it.
        let _ = self.socket.shutdown(Shutdown::Both);
    }

    fn read_data(&self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut incoming = lock(&self.incoming);
        while incoming.left == 0 {
            self.next_frame(&mut incoming)?;
        }
        let most = buffer.len().min(incoming.left);
        loop {
            match incoming.reader.read(&mut buffer[..most]) {
                Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                read => return read.inspect(|count| incoming.left -= count),
            }
        }
    }
}

/// A link, as timely has it.
pub struct Channel(pub Arc<Link>);

impl Read for Channel {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read_data(buffer).or_else(|error| {
            self.0.lose(&error);
            loop {
                std::thread::park();
            }
        })
    }
}

impl Write for Channel {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Heartbeats and verdicts wait their turn behind a frame.
        let bytes = &bytes[..bytes.len().min(1 << 20)];
        self.0.send(DATA, bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Stream for Channel {
    fn try_clone(&self) -> io::Result<Channel> {
        Ok(Channel(self.0.clone()))
    }

    fn set_nonblocking(&self, _: bool) -> io::Result<()> {
        Ok(())
    }

    /// The verdict is yet to come.
    fn shutdown(&self, _: Shutdown) -> io::Result<()> {
        Ok(())
    }
}
