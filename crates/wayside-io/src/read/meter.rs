//! Counts the bytes that are taken from an input, beneath whatever unpacks or rewrites them.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::encoding::Bytes;

#[derive(Clone, Debug, Default)]
pub struct Meter(Arc<AtomicU64>);

struct Counted(Bytes, Meter);

impl Meter {
    pub fn at(bytes: u64) -> Meter {
        Meter(Arc::new(bytes.into()))
    }

    pub fn count(&self, reader: Bytes) -> Bytes {
        Box::new(Counted(reader, self.clone()))
    }

    /// For a format that reads its file by itself.
    #[cfg(feature = "parquet")]
    pub fn reach(&self, bytes: u64) {
        self.0.fetch_max(bytes, Ordering::Relaxed);
    }

    pub fn bytes(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.0.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}
