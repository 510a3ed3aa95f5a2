//! Reads `id,time,x,y,speed,heading` through one buffer that stays in the cache.

use std::fs::File;
use std::io::{BufRead, BufReader};

use crate::Result;

#[derive(Clone, Copy)]
pub struct Event {
    pub id: usize,
    pub time: u64,
    pub x: f64,
    pub y: f64,
    pub speed: f64,
    pub heading: f64,
}

/// Calls `visit` on each event of the file, in order.
pub fn read_events(path: &str, mut visit: impl FnMut(Event)) -> Result<()> {
    let mut file = BufReader::with_capacity(1 << 17, File::open(path)?);
    file.skip_until(b'\n')?;
    let mut cut_line = Vec::new();
    loop {
        let block = file.fill_buf()?;
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', block) {
            visit(parse(&block[start..=end])?);
            start = end + 1;
        }
        file.consume(start);
        cut_line.clear();
        if file.read_until(b'\n', &mut cut_line)? == 0 {
            return Ok(());
        }
        visit(parse(&cut_line)?);
    }
}

#[inline(always)]
fn parse(mut line: &[u8]) -> Result<Event> {
    let rest = &mut line;
    let (id, time) = (whole(rest) as usize, whole(rest));
    let (x, y, speed, heading) = (real(rest)?, real(rest)?, real(rest)?, real(rest)?);
    Ok(Event { id, time, x, y, speed, heading })
}

#[inline(always)]
fn whole(rest: &mut &[u8]) -> u64 {
    let mut value = 0;
    while let Some(digit @ b'0'..=b'9') = rest.split_off_first() {
        value = value * 10 + u64::from(digit - b'0');
    }
    value
}

#[inline(always)]
fn real(rest: &mut &[u8]) -> Result<f64> {
    let (value, length) = fast_float2::parse_partial(*rest)?;
    *rest = rest.get(length + 1..).unwrap_or_default();
    Ok(value)
}
