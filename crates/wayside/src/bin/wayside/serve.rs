//! `wayside serve`.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use clap::Args;
use wayside_server::{Notice, Settings};

use crate::{Failure, print};

#[derive(Args)]
#[command(after_help = "WAYSIDE_ADMIN_TOKEN sets the first administrator's token. \
    Without it, one is made at the first start and shown once. \
    WAYSIDE_DATABASE is the URL of a PostgreSQL database to use in place of SQLite.")]
pub struct Serve {
    /// The folder for all that the server keeps; it is made if need be
    #[arg(long, value_name = "DIR", required_unless_present = "config")]
    data: Option<PathBuf>,
    /// The address and port to listen on; port 0 takes any that is free [default: 127.0.0.1:7878]
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    listen: Option<SocketAddr>,
    /// A TOML file of settings, which the other flags override
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn serve(arguments: Serve) -> Result<(), Failure> {
    let mut settings = settings(arguments.config.as_deref(), arguments.data)?;
    settings.listen = arguments.listen.or(settings.listen);
    let (token, scheme) = (variable("WAYSIDE_ADMIN_TOKEN"), settings.scheme());
    // A service may have no standard output, and must run all the same.
    let tell = |notice: Notice<'_>| {
        let _ = match notice {
            Notice::AdminToken(token) => {
                print(format_args!("the administrator's token, shown only now: {token}\n"))
            }
            Notice::Listening(address) => {
                print(format_args!("listening on {scheme}://{address}\n"))
            }
        };
    };
    Ok(wayside_server::serve(settings, token.as_deref(), tell)?)
}

/// Those of the file, with what the command and the environment override.
pub fn settings(config: Option<&Path>, data: Option<PathBuf>) -> Result<Settings, Failure> {
    let mut settings = config.map(Settings::read).transpose()?.unwrap_or_default();
    settings.data = data.or(settings.data);
    settings.database = variable("WAYSIDE_DATABASE").or(settings.database);
    Ok(settings)
}

pub fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).filter(|it| !it.is_empty()).map(|it| it.to_string_lossy().into())
}

pub fn address(text: &str) -> Result<SocketAddr, String> {
    let numeric = text.replacen("localhost:", "127.0.0.1:", 1);
    numeric.parse().map_err(|_| "expected an IP address and a port, such as 127.0.0.1:7878".into())
}
