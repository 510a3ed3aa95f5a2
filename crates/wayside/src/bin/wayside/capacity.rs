//! `wayside capacity`.

use clap::Args;

use crate::Failure;

#[derive(Args)]
pub struct Capacity {}

pub fn capacity(_arguments: Capacity) -> Result<(), Failure> {
    Ok(())
}
