//! Seeded properties that hold the engine to the interpreter. See [`seeds`] to choose the seeds.

#![allow(clippy::unwrap_used, clippy::panic)]

mod compiler;
mod coverage;
mod dice;
mod drive;
mod engine;
mod generate;
mod probes;
mod seeds;
