//! A chunk split into cells: what every format is turned into before any value is parsed.

use wayside_model::batch::Span;

use super::reject::Reject;

/// Invariant: `spans`, `lines` and every column have one entry for each record.
#[derive(Clone, Debug, Default)]
pub struct Records {
    /// The chunk, then the cells that had to be spelt anew.
    pub text: String,
    /// Each record, without its line ending.
    pub spans: Vec<Span>,
    pub lines: Vec<u64>,
    /// The cells of each column that was asked for. A missing one is empty.
    pub columns: Vec<Vec<Span>>,
    pub rejects: Vec<Reject>,
    /// The lines of the records whose quotes hold what looks like other records.
    pub swallowing: Vec<u64>,
}

#[inline]
pub fn span(start: usize, end: usize) -> Span {
    Span { start: start as u32, end: end as u32 }
}

/// The line from `start` to the `\n` at `end`, without the `\r`s before that.
#[inline]
pub fn without_ending(text: &[u8], start: usize, mut end: usize) -> Span {
    while end > start && text[end - 1] == b'\r' {
        end -= 1;
    }
    span(start, end)
}

/// How many of the `later` cells in a row are spelt as `cell` is.
#[inline]
pub fn repeats(text: &[u8], cell: Span, later: &[Span]) -> usize {
    /// The first and last `N` bytes are all of a cell that has up to twice as many.
    #[inline(never)]
    fn by_ends<const N: usize>(text: &[u8], spelt: &[u8], later: &[Span]) -> usize {
        let length = spelt.len() as u32;
        let (Some(head), Some(tail)) = (spelt.first_chunk::<N>(), spelt.last_chunk::<N>()) else {
            return 0;
        };
        let (head, tail) = (*head, *tail);
        let is_same = |&&Span { start, end }: &&Span| {
            let bytes = text.get(start as usize..start as usize + length as usize);
            end.wrapping_sub(start) == length
                && bytes.is_some_and(|it| it[..N] == head && it[length as usize - N..] == tail)
        };
        later.iter().take_while(is_same).count()
    }
    let spelt = &text[cell.range()];
    match spelt.len() {
        4..8 => by_ends::<4>(text, spelt, later),
        8..16 => by_ends::<8>(text, spelt, later),
        16..=32 => by_ends::<16>(text, spelt, later),
        _ => later.iter().take_while(|cell| text[cell.range()] == *spelt).count(),
    }
}

impl Records {
    /// With room for `count` records, and no text yet.
    pub fn new(columns: usize, count: usize) -> Records {
        Records {
            spans: Vec::with_capacity(count),
            lines: Vec::with_capacity(count),
            columns: (0..columns).map(|_| Vec::with_capacity(count)).collect(),
            ..Records::default()
        }
    }

    pub fn len(&self) -> usize {
        self.spans.len()
    }

    #[inline]
    pub fn str(&self, span: Span) -> &str {
        &self.text[span.range()]
    }

    /// Notes a record that never became a row.
    pub fn skip(&mut self, line: u64, record: &str, reason: String) {
        self.rejects.push(Reject { line, reason, record: record.into(), is_kept: false });
    }

    pub fn reject(&mut self, row: usize, reason: String, is_kept: bool) {
        let record = self.str(self.spans[row]).into();
        self.rejects.push(Reject { line: self.lines[row], reason, record, is_kept });
    }

    /// Takes a column out, or two joined by a space. Half of a pair counts as missing.
    pub fn take_joined(&mut self, first: usize, second: Option<usize>) -> Vec<Span> {
        let mut cells = std::mem::take(&mut self.columns[first]);
        let Some(second) = second else { return cells };
        for (cell, other) in cells.iter_mut().zip(std::mem::take(&mut self.columns[second])) {
            let start = self.text.len();
            if cell.start != cell.end && other.start != other.end {
                self.text.extend_from_within(cell.range());
                self.text.push(' ');
                self.text.extend_from_within(other.range());
            }
            *cell = span(start, self.text.len());
        }
        cells
    }
}

/// Cells that are not in the chunk as they stand, to be appended to it once it is split.
pub struct Respelt {
    base: usize,
    pub text: String,
}

impl Respelt {
    pub fn after(chunk: &str) -> Respelt {
        Respelt { base: chunk.len(), text: String::new() }
    }

    pub fn add(&mut self, cell: &str) -> Span {
        let start = self.base + self.text.len();
        self.text.push_str(cell);
        span(start, start + cell.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_that_differs_in_any_byte_or_in_length_is_no_repeat() {
        for length in 0..40 {
            let same = "7".repeat(length);
            let changed = (0..length).map(|at| format!("{}8{}", &same[..at], &same[at + 1..]));
            for other in changed.chain([format!("{same}7")]) {
                let mut text = String::new();
                let cells =
                    [&same, &same, &same, &other, &same].map(|it| Span::append(&mut text, it));
                assert_eq!(repeats(text.as_bytes(), cells[0], &cells[1..]), 2, "{other}");
            }
        }
    }
}
