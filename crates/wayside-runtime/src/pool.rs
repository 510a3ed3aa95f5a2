//! Overlaps reading, decoding, matching and writing on a fixed number of threads.
//!
//! Any worker takes any task, the one nearest the output first, so that little is ever queued and
//! no core idles while another stage has work. What must happen in order is one value on the
//! board, which a worker takes out while it uses it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use wayside_engine::{Epoch, Parcel, Plan, Shard, Stats};
use wayside_model::matches::Match;

use crate::feed::{Feed, Piece, Pulled};
use crate::intake::Intake;
use crate::{MatchSink, RunError};

/// A worker with nothing of its own to do spins for this long. Most waits are for another's read,
/// which is over sooner than a thread wakes, or a shard's state moves to another core's cache.
const PATIENCE: Duration = Duration::from_micros(200);
/// About as many as a piece has.
const EVENTS_IN_A_PIECE: usize = 6000;

/// An epoch on its way through the shards.
struct Passage {
    epoch: Arc<Epoch>,
    /// In pieces.
    size: usize,
    parcels: Vec<Parcel>,
    /// By round, the shards that have done it.
    finished: Vec<usize>,
    matches: Vec<Vec<Match>>,
    stats: Stats,
}

struct Seat {
    shard: Option<Box<Shard>>,
    epoch: usize,
    round: usize,
}

struct Board<'a, 'b> {
    feed: Option<&'a mut dyn Feed>,
    pulled: usize,
    decoded: BTreeMap<usize, Result<Piece, RunError>>,
    intake: Option<&'a mut Intake<'b>>,
    taken: usize,
    /// How the input ended, once it has. What came before a failure is still matched.
    ending: Option<Result<(), RunError>>,
    passages: VecDeque<Passage>,
    /// The number of the first passage.
    written: usize,
    seats: Vec<Seat>,
    sink: Option<&'a mut dyn MatchSink>,
    is_stopped: bool,
    waiting: usize,
}

pub struct Pool<'a, 'b> {
    board: Mutex<Board<'a, 'b>>,
    changed: Condvar,
    /// How often the board has been let go after a change, for those who spin.
    turns: AtomicUsize,
    rounds: usize,
    /// The most pieces under way, though there may always be two epochs.
    depth: usize,
    /// A stream has no end at which to check the unit of speed.
    checks_as_it_goes: bool,
    /// Not on a stream, nor with more threads than cores, where it would only waste them.
    may_spin: bool,
}

type Held<'p, 'a, 'b> = MutexGuard<'p, Board<'a, 'b>>;

pub fn drive<'a>(
    plan: &Arc<Plan>,
    threads: usize,
    checks_as_it_goes: bool,
    feed: &'a mut dyn Feed,
    intake: &'a mut Intake<'_>,
    sink: &'a mut dyn MatchSink,
) -> Result<Stats, RunError> {
    let seat = |index| Seat {
        shard: Some(Shard::new(plan.clone(), index, threads).into()),
        epoch: 0,
        round: 0,
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let may_spin = (2..=cores).contains(&threads) && !feed.may_block();
    let board = Board {
        feed: Some(feed),
        pulled: 0,
        decoded: BTreeMap::new(),
        intake: Some(intake),
        taken: 0,
        ending: None,
        passages: VecDeque::new(),
        written: 0,
        seats: (0..threads).map(seat).collect(),
        sink: Some(sink),
        is_stopped: false,
        waiting: 0,
    };
    let (rounds, depth) = (plan.rounds(), 6 * threads - 2);
    let pool = &Pool {
        board: Mutex::new(board),
        changed: Condvar::new(),
        turns: AtomicUsize::new(0),
        rounds,
        depth,
        checks_as_it_goes,
        may_spin,
    };
    std::thread::scope(|scope| {
        for worker in 1..threads {
            // Any worker can do any task, so one that the system refuses only costs speed.
            let _ = std::thread::Builder::new().spawn_scoped(scope, move || pool.work(worker));
        }
        pool.work(0);
    });
    let mut board = pool.lock();
    let mut stats = Stats::default();
    board
        .seats
        .iter()
        .filter_map(|seat| seat.shard.as_ref())
        .for_each(|shard| stats.merge(shard.stats()));
    board.ending.take().unwrap_or(Ok(())).map(|()| stats)
}

/// Stops the others when a worker leaves, even by a panic, which must not become a hang.
struct Farewell<'p, 'a, 'b>(&'p Pool<'a, 'b>);

impl Drop for Farewell<'_, '_, '_> {
    fn drop(&mut self) {
        self.0.lock().is_stopped = true;
        self.0.changed.notify_all();
    }
}

impl<'a, 'b> Pool<'a, 'b> {
    fn lock(&self) -> Held<'_, 'a, 'b> {
        self.board.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Does `task` while others use the board.
    fn aside<'p, T>(
        &'p self,
        board: Held<'p, 'a, 'b>,
        task: impl FnOnce() -> T,
    ) -> (Held<'p, 'a, 'b>, T) {
        let is_anyone_idle = board.waiting > 0;
        drop(board);
        self.turns.fetch_add(1, Ordering::Relaxed);
        if is_anyone_idle {
            self.changed.notify_all();
        }
        let result = task();
        (self.lock(), result)
    }

    fn work(&self, worker: usize) {
        let _farewell = Farewell(self);
        let (mut board, mut idle) = (self.lock(), None::<Instant>);
        while !(board.is_stopped
            || (board.ending.is_some() && board.passages.is_empty() && board.sink.is_some()))
        {
            let shards = board.seats.len();
            let can_write =
                board.passages.front().is_some_and(|it| it.finished[self.rounds - 1] == shards);
            let can_pull = board.ending.is_none() && board.has_room(self.depth);
            let idle_since = idle.take();
            board = if let Some(sink) = board.sink.take_if(|_| can_write) {
                self.write(board, sink)
            } else if board.is_ready(worker) {
                // A shard's state is in the cache of the core that ran it last.
                self.step(board, worker)
            } else if board.intake.is_some()
                && board.ending.is_none()
                && board.decoded.contains_key(&board.taken)
            {
                self.take(board)
            } else if let Some(feed) = board.feed.take_if(|feed| can_pull && !feed.may_block()) {
                self.pull(board, feed)
            } else if self.may_spin && idle_since.is_none_or(|since| since.elapsed() < PATIENCE) {
                self.spin(board, *idle.insert(idle_since.unwrap_or_else(Instant::now)))
            } else if let Some(other) = (0..shards).find(|&it| board.is_ready(it)) {
                self.step(board, other)
            } else if let Some(feed) = board.feed.take_if(|_| can_pull) {
                self.pull(board, feed)
            } else {
                board.waiting += 1;
                let mut board = self.changed.wait(board).unwrap_or_else(PoisonError::into_inner);
                board.waiting -= 1;
                board
            };
        }
    }

    /// Until another worker may have left it a task.
    fn spin<'p>(&'p self, board: Held<'p, 'a, 'b>, since: Instant) -> Held<'p, 'a, 'b> {
        let turn = self.turns.load(Ordering::Relaxed);
        drop(board);
        while self.turns.load(Ordering::Relaxed) == turn && since.elapsed() < PATIENCE {
            std::hint::spin_loop();
        }
        self.lock()
    }

    fn pull<'p>(&'p self, board: Held<'p, 'a, 'b>, feed: &'a mut dyn Feed) -> Held<'p, 'a, 'b> {
        let (mut board, pulled) = self.aside(board, || feed.pull());
        if !matches!(pulled, Ok(Pulled::End | Pulled::Stop) | Err(_)) {
            board.feed = Some(feed);
        }
        if matches!(pulled, Ok(Pulled::NothingYet)) {
            return board;
        }
        let number = board.pulled;
        board.pulled += 1;
        let (mut board, piece) = self.aside(board, || pulled.map(Pulled::decode));
        board.decoded.insert(number, piece);
        board
    }

    fn take<'p>(&'p self, mut board: Held<'p, 'a, 'b>) -> Held<'p, 'a, 'b> {
        let number = board.taken;
        let (Some(intake), Some(piece)) = (board.intake.take(), board.decoded.remove(&number))
        else {
            return board;
        };
        let is_end = matches!(piece, Ok(Piece::End | Piece::Stop));
        let (mut board, epoch) = self.aside(board, || intake.take(piece?));
        (board.intake, board.taken) = (Some(intake), number + 1);
        match epoch {
            Ok(epoch) => {
                board.passages.extend(epoch.map(|epoch| Passage {
                    size: 1 + epoch.slices.iter().map(|it| it.rows.len()).sum::<usize>()
                        / EVENTS_IN_A_PIECE,
                    epoch: Arc::new(epoch),
                    parcels: Vec::new(),
                    finished: vec![0; self.rounds],
                    matches: Vec::new(),
                    stats: Stats::default(),
                }));
                if is_end {
                    board.ending.get_or_insert(Ok(()));
                }
            }
            Err(error) => drop(board.ending.get_or_insert(Err(error))),
        }
        board
    }

    fn step<'p>(&'p self, mut board: Held<'p, 'a, 'b>, index: usize) -> Held<'p, 'a, 'b> {
        let Seat { epoch: number, round, .. } = board.seats[index];
        let Some(mut shard) = board.seats[index].shard.take() else { return board };
        let passage = board.passage(number);
        let parcels =
            passage.parcels.extract_if(.., |it| (it.shard, it.round) == (index, round)).collect();
        let epoch = passage.epoch.clone();
        let (mut board, output) = self.aside(board, || shard.step(&epoch, round, parcels));
        let is_through = round + 1 == self.rounds;
        let passage = board.passage(number);
        passage.parcels.extend(output.parcels);
        passage.matches.extend(Some(output.matches).filter(|matches| !matches.is_empty()));
        passage.finished[round] += 1;
        if is_through && self.checks_as_it_goes {
            passage.stats.merge(shard.stats());
        }
        let (epoch, round) = if is_through { (number + 1, 0) } else { (number, round + 1) };
        board.seats[index] = Seat { shard: Some(shard), epoch, round };
        board
    }

    fn write<'p>(
        &'p self,
        mut board: Held<'p, 'a, 'b>,
        sink: &'a mut dyn MatchSink,
    ) -> Held<'p, 'a, 'b> {
        let passage = board.passages.pop_front();
        board.written += 1;
        let (mut board, result) =
            self.aside(board, || passage.map_or(Ok(()), |it| deliver(it, sink)));
        board.sink = Some(sink);
        if result.is_err() {
            (board.ending, board.is_stopped) = (Some(result), true);
        }
        board
    }
}

impl Board<'_, '_> {
    fn passage(&mut self, number: usize) -> &mut Passage {
        &mut self.passages[number - self.written]
    }

    fn has_room(&self, depth: usize) -> bool {
        let (pieces, epochs) = (self.pulled - self.taken, self.passages.iter().map(|it| it.size));
        pieces < depth && (self.passages.len() < 2 || pieces + epochs.sum::<usize>() < depth)
    }

    fn is_ready(&self, index: usize) -> bool {
        let seat = &self.seats[index];
        let has_parcels =
            |it: &Passage| seat.round == 0 || it.finished[seat.round - 1] == self.seats.len();
        seat.shard.is_some()
            && self.passages.get(seat.epoch - self.written).is_some_and(has_parcels)
    }
}

fn deliver(passage: Passage, sink: &mut dyn MatchSink) -> Result<(), RunError> {
    if let Some(doubt) = passage.stats.speed_doubt() {
        return Err(RunError::SpeedUnit(doubt));
    }
    sink.pass(&passage.epoch);
    let all = passage.matches.iter().flatten();
    let matches = if sink.needs_order() { Match::sorted(all) } else { all.collect() };
    if matches.is_empty() { Ok(()) } else { sink.write(&matches) }
}
