//! `wayside why`.

use clap::Args;

use crate::Failure;

#[derive(Args)]
pub struct Why {}

pub fn why(_arguments: Why) -> Result<(), Failure> {
    Ok(())
}
