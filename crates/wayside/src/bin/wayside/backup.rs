//! `wayside backup` and `wayside restore`.

use std::path::PathBuf;

use clap::Args;
use wayside_runtime::RunError;

use crate::Failure;
use crate::serve::{settings, variable};

#[derive(Args)]
#[command(after_help = "--server takes an administrator's token from WAYSIDE_TOKEN, or else \
    WAYSIDE_ADMIN_TOKEN. With --data, WAYSIDE_DATABASE is as for `wayside serve`.")]
pub struct Backup {
    /// A server that is running, such as http://127.0.0.1:7878
    #[arg(long, value_name = "URL", conflicts_with_all = ["data", "config"])]
    #[arg(required_unless_present_any = ["data", "config"])]
    server: Option<String>,
    /// Authorities to trust for that server beside the system's, in PEM
    #[arg(long, value_name = "FILE", conflicts_with_all = ["data", "config"])]
    ca_file: Option<PathBuf>,
    /// The data folder of a server that is stopped
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// The settings of a server that is stopped
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The zip archive to write; it appears whole or not at all
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
}

pub fn backup(Backup { server, ca_file, data, config, output }: Backup) -> Result<(), Failure> {
    let Some(server) = server else {
        return Ok(wayside_server::back_up(&settings(config.as_deref(), data)?, &output)?);
    };
    let token = variable("WAYSIDE_TOKEN").or_else(|| variable("WAYSIDE_ADMIN_TOKEN"));
    let token = token.ok_or_else(|| {
        RunError::NotUnderstood("set WAYSIDE_TOKEN to the token of an administrator".into())
    })?;
    Ok(wayside_server::download_backup(&server, &token, ca_file.as_deref(), &output)?)
}

#[derive(Args)]
#[command(
    after_help = "It goes into PostgreSQL if the settings or WAYSIDE_DATABASE name an empty \
    database there, and otherwise into SQLite."
)]
pub struct Restore {
    /// What `wayside backup` wrote
    #[arg(value_name = "FILE")]
    backup: PathBuf,
    /// An empty folder; it is made if need be
    #[arg(long, value_name = "DIR", required_unless_present = "config")]
    data: Option<PathBuf>,
    /// The settings that the server will have
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn restore(Restore { backup, data, config }: Restore) -> Result<(), Failure> {
    Ok(wayside_server::restore(&settings(config.as_deref(), data)?, &backup)?)
}
