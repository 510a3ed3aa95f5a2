//! `wayside serve`.

use std::net::SocketAddr;

use std::path::{Path, PathBuf};

use clap::Args;
use wayside_runtime::RunError;
use wayside_server::{Notice, Part, Settings};

use crate::membership::Hosts;
use crate::{Failure, print, run};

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
    #[command(flatten, next_help_heading = "Cluster")]
    hosts: Hosts,
    /// The shards of each stream in this process [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024), requires = "hosts")]
    threads: Option<u16>,
}

pub fn serve(arguments: Serve) -> Result<(), Failure> {
    if !arguments.hosts.are_given() {
        return Ok(serve_as(arguments, None)?);
    }
    let part =
        Part { cluster: arguments.hosts.join()?.into(), threads: run::threads(arguments.threads) };
    let agreed = part.cluster.agree(&arguments.hosts.terms("serve", part.threads));
    let served = agreed.and_then(|()| serve_as(arguments, Some(&part)));
    Ok(part.cluster.leave(served)?)
}

fn serve_as(arguments: Serve, part: Option<&Part>) -> Result<(), RunError> {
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
    wayside_server::serve(settings, part, token.as_deref(), tell)
}

/// Those of the file, with what the command and the environment override.
pub fn settings(config: Option<&Path>, data: Option<PathBuf>) -> Result<Settings, RunError> {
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
