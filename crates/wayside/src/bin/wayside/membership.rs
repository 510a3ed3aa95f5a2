//! The flags that make a process one of a cluster.

use std::time::Duration;

use clap::Args;
use wayside_model::suggest::quote;
use wayside_model::unit::{Dimension, parse_quantity};
use wayside_runtime::cluster::{Cluster, Membership, Term};
use wayside_runtime::{RunError, counted};

#[derive(Args)]
#[group(id = "membership")]
pub struct Hosts {
    /// Run as one of these processes; the links between them are not encrypted
    #[arg(long, value_name = "HOST:PORT,...", value_delimiter = ',', value_parser = host, requires = "process")]
    hosts: Vec<String>,
    /// Which of `--hosts` this is, from 0; process 0 gives the matches
    #[arg(long, value_name = "I", requires = "hosts")]
    process: Option<usize>,
    /// How long to wait for the other processes to start
    #[arg(long, value_name = "DURATION", default_value = "1 min", value_parser = timeout, requires = "hosts")]
    join_timeout: Duration,
    /// Stop when another process has been silent for this long
    #[arg(long, value_name = "DURATION", default_value = "20 s", value_parser = timeout, requires = "hosts")]
    peer_timeout: Duration,
}

fn host(text: &str) -> Result<String, String> {
    match text.trim().rsplit_once(':').map(|(name, port)| (name, port.parse::<u16>())) {
        Some((name, Ok(1..))) if !name.is_empty() => Ok(text.trim().into()),
        _ => Err("expected a host and a port, as in `a.example:7000` or `[::1]:7000`".into()),
    }
}

pub fn time(text: &str) -> Result<Duration, String> {
    let seconds = parse_quantity(text, Dimension::DURATION)?;
    Duration::try_from_secs_f64(seconds).map_err(|_| "it is out of range".into())
}

fn timeout(text: &str) -> Result<Duration, String> {
    Some(time(text)?).filter(|it| it.as_millis() >= 100).ok_or("it must be at least 0.1 s".into())
}

impl Hosts {
    pub fn are_given(&self) -> bool {
        !self.hosts.is_empty()
    }

    pub fn join(&self) -> Result<Cluster, RunError> {
        let Hosts { hosts, join_timeout, peer_timeout, .. } = self;
        let process = self.process.unwrap_or(0);
        let refuse = |message| Err(RunError::NotUnderstood(message));
        if process >= hosts.len().max(1) {
            let named = counted(hosts.len() as u64, "process", "processes");
            return refuse(format!("`--process` counts from 0, and `--hosts` names only {named}"));
        }
        if let Some(twice) = (1..hosts.len()).find(|&it| hosts[..it].contains(&hosts[it])) {
            return refuse(format!("`--hosts` names {} twice", quote(&hosts[twice])));
        }
        let (join_timeout, peer_timeout) = (*join_timeout, *peer_timeout);
        Cluster::join(&Membership { hosts: hosts.clone(), process, join_timeout, peer_timeout })
    }

    /// What all processes must have in common, whatever they do. It may change at a restart.
    pub fn terms(&self, command: &str, threads: usize) -> Vec<Term> {
        vec![
            Term::shown("the version of Wayside", env!("CARGO_PKG_VERSION")),
            Term::shown("the command", format!("`{command}`")),
            Term::shown("`--threads`", threads),
            Term::shown("`--peer-timeout`", format!("{} s", self.peer_timeout.as_secs_f64())),
        ]
    }
}
