//! Every two vehicles within 30 m. All report each second, so each event is compared with the
//! earlier ones of its second.

use wayside_peer::{Result, argument, read_events};

const REACH: f64 = 30.001;
/// Over twice the reach, so that a search covers at most two cells each way.
const CELL_METRES: f64 = 64.0;
/// The grid wraps round, which keeps it in the cache whatever the area.
const SIDE: usize = 256;
const NONE: u32 = u32::MAX;

struct Seen {
    x: f64,
    y: f64,
    next_in_cell: u32,
}

fn cell(metres: f64) -> u32 {
    (metres / CELL_METRES) as u32
}

fn slot(col: u32, row: u32) -> usize {
    row as usize % SIDE * SIDE + col as usize % SIDE
}

fn main() -> Result<()> {
    let mut first_in_cell = vec![NONE; SIDE * SIDE];
    let mut seen: Vec<Seen> = Vec::new();
    let mut second = 0;
    let mut matches = 0;
    read_events(&argument(1)?, |event| {
        if event.time != second {
            second = event.time;
            first_in_cell.fill(NONE);
            seen.clear();
        }
        let (x, y) = (event.x, event.y);
        for row in cell(y - REACH)..cell(y + REACH) + 1 {
            for col in cell(x - REACH)..cell(x + REACH) + 1 {
                let mut next = first_in_cell[slot(col, row)];
                while let Some(other) = seen.get(next as usize) {
                    let (dx, dy) = (other.x - x, other.y - y);
                    matches += u64::from(dx * dx + dy * dy < REACH * REACH);
                    next = other.next_in_cell;
                }
            }
        }
        let first = &mut first_in_cell[slot(cell(x), cell(y))];
        let next_in_cell = std::mem::replace(first, seen.len() as u32);
        seen.push(Seen { x, y, next_in_cell });
    })?;
    println!("{matches}");
    Ok(())
}
