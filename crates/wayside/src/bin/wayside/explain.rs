//! `wayside explain`.

use clap::{Args, ValueEnum};
use wayside_lang::net::Net;

use crate::arguments::Subject;
use crate::{Failure, compile, print};

#[derive(Args)]
pub struct Explain {
    #[command(flatten)]
    subject: Subject,
    /// How to print it
    #[arg(long, value_enum, default_value = "text")]
    format: NetFormat,
}

#[derive(Clone, Copy, ValueEnum)]
enum NetFormat {
    Text,
}

pub fn explain(arguments: Explain) -> Result<(), Failure> {
    print(format_args!("{}", Net::of(&compile(&arguments.subject)?)))
}
