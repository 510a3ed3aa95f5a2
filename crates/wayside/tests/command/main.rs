//! Runs the built command as a user would.
#![allow(clippy::unwrap_used, clippy::panic)]

mod capacity;
mod cases;
#[cfg(feature = "cluster")]
mod cluster;
mod columns;
mod explain;
mod files;
mod fleet_rules;
mod inspect;
mod manual;
mod ready_rules;
mod real_data;
mod real_trackers;
mod real_transit;
mod real_v2x;
mod report;
mod streams;
mod why;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

struct Outcome {
    status: i32,
    out: String,
    err: String,
}

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn command(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wayside"));
    command.current_dir(folder).args(arguments).stdin(Stdio::null());
    command
}

fn outcome(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome {
        status: output.status.code().unwrap(),
        out: text(output.stdout),
        err: text(output.stderr),
    }
}

fn wayside(folder: impl AsRef<Path>, arguments: &[&str]) -> Outcome {
    outcome(&mut command(folder.as_ref(), arguments))
}

fn folder_with<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}
