//! `wayside demo`.

use std::net::SocketAddr;

use clap::Args;

use crate::serve::address;
use crate::{Failure, print};

#[derive(Args)]
pub struct Demo {
    /// The address and port to listen on [default: 127.0.0.1:7878, or any port that is free]
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    listen: Option<SocketAddr>,
}

pub fn demo(arguments: Demo) -> Result<(), Failure> {
    let tell = |link: &str| {
        let _ = print(format_args!(
            "\nThe town is running. Open this link, which signs you in:\n\n    {link}\n\n\
            Ctrl-C ends it. Nothing is kept.\n"
        ));
    };
    Ok(wayside_server::demo(arguments.listen, tell)?)
}
