//! `wayside backup`.

use clap::Args;

use crate::Failure;

#[derive(Args)]
pub struct Backup {}

pub fn backup(_arguments: Backup) -> Result<(), Failure> {
    Ok(())
}

#[derive(Args)]
pub struct Restore {}

pub fn restore(_arguments: Restore) -> Result<(), Failure> {
    Ok(())
}
