//! `wayside demo`.

use clap::Args;

use crate::Failure;

#[derive(Args)]
pub struct Demo {}

pub fn demo(_arguments: Demo) -> Result<(), Failure> {
    Ok(())
}
