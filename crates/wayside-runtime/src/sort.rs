//! A stable sort by time for more events than fit in memory.
//!
//! Sorted runs go to one unnamed temporary file, as frames of postcard, and are then merged. Only
//! the columns that the rules read are kept.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use wayside_model::batch::Batch;
use wayside_model::schema::Layout;
use wayside_model::time::Time;

use crate::RunError;

const FRAME_ROWS: usize = 2048;
/// A frame ends early past this, so that long records cannot make a merge large.
const FRAME_BYTES: usize = 256 << 10;
/// How many runs are merged at once, each with one frame in memory.
const FAN_IN: usize = 128;

/// The offset and length of each frame.
type Run = VecDeque<(u64, usize)>;

fn failed(cause: io::Error) -> RunError {
    let folder = std::env::temp_dir();
    RunError::io(format!("sort the input in {} (TMPDIR chooses the folder)", folder.display()))(
        cause,
    )
}

#[derive(Default)]
struct Spill {
    file: Option<File>,
    length: u64,
}

impl Spill {
    fn write_run(
        &mut self,
        mut next: impl FnMut() -> io::Result<Option<Batch>>,
    ) -> io::Result<Run> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        let mut run = Run::new();
        while let Some(batch) = next()? {
            let bytes = postcard::to_stdvec(&batch).map_err(io::Error::other)?;
            file.write_all(&bytes)?;
            run.push_back((self.length, bytes.len()));
            self.length += bytes.len() as u64;
        }
        Ok(run)
    }

    fn read_frame(&self, run: &mut Run) -> io::Result<Option<Batch>> {
        let (Some(mut file), Some((offset, length))) = (self.file.as_ref(), run.pop_front()) else {
            return Ok(None);
        };
        let mut bytes = vec![0; length];
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(&mut bytes)?;
        postcard::from_bytes(&bytes).map(Some).map_err(io::Error::other)
    }
}

fn is_full(frame: &Batch) -> bool {
    frame.len() >= FRAME_ROWS || frame.text.len() >= FRAME_BYTES
}

/// Batches, read in the order of time.
pub struct InMemory {
    batches: Vec<Batch>,
    order: std::vec::IntoIter<(Time, u32, u32)>,
}

impl InMemory {
    fn new(batches: Vec<Batch>) -> InMemory {
        let rows = batches.iter().zip(0..).flat_map(|(batch, index)| {
            batch.ends.iter().zip(0..).map(move |(&end, row)| (end, index, row))
        });
        let mut order: Vec<(Time, u32, u32)> = rows.collect();
        order.sort_unstable();
        InMemory { batches, order: order.into_iter() }
    }

    fn next_batch(&mut self) -> Option<Batch> {
        let mut frame = Batch::new(self.batches.first()?.layout.clone());
        while !is_full(&frame)
            && let Some((_, batch, row)) = self.order.next()
        {
            frame.push_row(&self.batches[batch as usize], row as usize);
        }
        (!frame.is_empty()).then_some(frame)
    }
}

pub struct Merge {
    spill: Arc<Spill>,
    /// Each run's frame at hand, and those to come.
    runs: Vec<(Batch, Run)>,
    /// The next event of each run: its end, the run and the row.
    heads: BinaryHeap<Reverse<(Time, usize, usize)>>,
}

impl Merge {
    fn new(spill: Arc<Spill>, runs: &[Run]) -> io::Result<Merge> {
        let mut merge = Merge { spill, runs: Vec::new(), heads: BinaryHeap::new() };
        for mut run in runs.iter().cloned() {
            if let Some(frame) = merge.spill.read_frame(&mut run)? {
                merge.heads.push(Reverse((frame.ends[0], merge.runs.len(), 0)));
                merge.runs.push((frame, run));
            }
        }
        Ok(merge)
    }

    fn next_batch(&mut self) -> io::Result<Option<Batch>> {
        let Some(layout): Option<Arc<Layout>> = self.runs.first().map(|run| run.0.layout.clone())
        else {
            return Ok(None);
        };
        let mut merged = Batch::new(layout);
        while !is_full(&merged)
            && let Some(Reverse((_, index, row))) = self.heads.pop()
        {
            let (frame, run) = &mut self.runs[index];
            merged.push_row(frame, row);
            if let Some(&end) = frame.ends.get(row + 1) {
                self.heads.push(Reverse((end, index, row + 1)));
            } else if let Some(next) = self.spill.read_frame(run)? {
                self.heads.push(Reverse((next.ends[0], index, 0)));
                *frame = next;
            }
        }
        Ok((!merged.is_empty()).then_some(merged))
    }
}

pub enum Sorted {
    InMemory(InMemory),
    Merge(Merge),
}

impl Sorted {
    pub fn next_batch(&mut self) -> Result<Option<Batch>, RunError> {
        match self {
            Sorted::InMemory(it) => Ok(it.next_batch()),
            Sorted::Merge(it) => it.next_batch().map_err(failed),
        }
    }
}

pub struct Sorter {
    budget: usize,
    held: Vec<Batch>,
    held_bytes: usize,
    spill: Spill,
    runs: Vec<Run>,
}

impl Sorter {
    /// It holds about `budget` bytes of events.
    pub fn new(budget: usize) -> Sorter {
        Sorter {
            budget,
            held: Vec::new(),
            held_bytes: 0,
            spill: Spill::default(),
            runs: Vec::new(),
        }
    }

    pub fn add(&mut self, batch: Batch) -> Result<(), RunError> {
        self.held_bytes += batch.size();
        self.held.push(batch);
        if self.held_bytes > self.budget { self.spill_held().map_err(failed) } else { Ok(()) }
    }

    fn spill_held(&mut self) -> io::Result<()> {
        let mut sorted = InMemory::new(std::mem::take(&mut self.held));
        self.held_bytes = 0;
        self.runs.push(self.spill.write_run(|| Ok(sorted.next_batch()))?);
        Ok(())
    }

    pub fn finish(self) -> Result<Sorted, RunError> {
        if self.runs.is_empty() {
            return Ok(Sorted::InMemory(InMemory::new(self.held)));
        }
        self.merge().map(Sorted::Merge).map_err(failed)
    }

    fn merge(mut self) -> io::Result<Merge> {
        self.spill_held()?;
        let (mut spill, mut runs) = (Arc::new(self.spill), self.runs);
        while runs.len() > FAN_IN {
            let mut longer = Spill::default();
            let merge = |group: &[Run]| {
                let mut merge = Merge::new(spill.clone(), group)?;
                longer.write_run(|| merge.next_batch())
            };
            runs = runs.chunks(FAN_IN).map(merge).collect::<io::Result<_>>()?;
            spill = Arc::new(longer);
        }
        Merge::new(spill, &runs)
    }
}
