//! The server's process, and `wayside run` to compare it with.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::client::Client;
use crate::cluster::Others;
use crate::eventually;

pub const ADMIN_TOKEN: &str = "the-token-of-the-administrator";

pub struct Server {
    pub folder: TempDir,
    child: Child,
    /// On a cluster, the processes after the first.
    pub others: Others,
    /// Its address changes with each start.
    pub admin: Client,
    /// Before the address.
    pub printed: String,
}

/// A write past [`Server::limit_files`] then fails, where it would otherwise kill.
pub fn command(folder: &Path) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", r#"trap '' XFSZ; exec "$0" "$@""#, env!("CARGO_BIN_EXE_wayside")]);
    command.current_dir(folder).stdin(Stdio::null()).env_remove("WAYSIDE_ADMIN_TOKEN");
    command.env_remove("WAYSIDE_TOKEN").env_remove("WAYSIDE_DATABASE");
    command
}

pub fn serve_command(folder: &Path) -> Command {
    let mut command = command(folder);
    command.args([
        "serve",
        "--data",
        "data",
        "--listen",
        "127.0.0.1:0",
        "--config",
        "wayside.toml",
    ]);
    command.envs(crate::postgres::imposed_on(folder).map(|url| ("WAYSIDE_DATABASE", url)));
    command
}

/// The message of a command that must fail with this status.
#[track_caller]
pub fn fails(command: &mut Command, status: i32, cause: &str) -> String {
    let output = command.output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(status) && message.contains(cause), "{message}");
    message
}

pub fn log_in(folder: &Path) -> File {
    File::options().create(true).append(true).open(folder.join("log")).unwrap()
}

fn spawn(folder: &Path, token: Option<&str>, others: &mut Others) -> (Child, Client, String) {
    let (mut command, log) = (serve_command(folder), log_in(folder));
    command.args(others.start(folder));
    command.envs(token.map(|it| ("WAYSIDE_ADMIN_TOKEN", it))).stdout(Stdio::piped()).stderr(log);
    let mut child = command.spawn().unwrap();
    let mut printed = String::new();
    for line in BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap) {
        if let Some(address) =
            line.strip_prefix("listening on ").and_then(|it| it.rsplit('/').next())
        {
            let client = Client { address: address.parse().unwrap(), token: ADMIN_TOKEN.into() };
            return (child, client, printed);
        }
        printed += &line;
    }
    panic!("{}: {}", child.wait().unwrap(), fs::read_to_string(folder.join("log")).unwrap());
}

pub fn signal(child: &Child, name: &str) {
    let line = format!("kill -s {name} {}", child.id());
    assert!(Command::new("sh").args(["-c", &line]).status().unwrap().success());
}

impl Server {
    pub fn start(settings: &str) -> Server {
        Server::start_in(TempDir::new().unwrap(), settings, Some(ADMIN_TOKEN))
    }

    pub fn start_in(folder: TempDir, settings: &str, token: Option<&str>) -> Server {
        Server::start_with(Others::imposed(), folder, settings, token)
    }

    pub fn start_with(
        mut others: Others,
        folder: TempDir,
        settings: &str,
        token: Option<&str>,
    ) -> Server {
        fs::write(folder.path().join("wayside.toml"), settings).unwrap();
        let (child, admin, printed) = spawn(folder.path(), token, &mut others);
        Server { folder, child, others, admin, printed }
    }

    /// With the stream `s`, whose clock is recorded and waits for nothing.
    pub fn recorded(settings: &str) -> Server {
        let server = Server::start(settings);
        server.admin.add_recorded_stream("s");
        server
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// On a cluster it kills each process in turn, and the rest must stop by themselves.
    pub fn kill(&mut self) {
        self.others.victim().unwrap_or(&mut self.child).kill().unwrap();
        assert!(!self.wait().contains(&Some(0)));
    }

    /// Gives each process's exit status.
    pub fn wait(&mut self) -> Vec<Option<i32>> {
        let all = [&mut self.child].into_iter().chain(&mut self.others.children);
        all.map(|it| eventually(|| it.try_wait().unwrap()).code()).collect()
    }

    /// Gives its exit status.
    pub fn signal(&mut self, name: &str) -> Option<i32> {
        self.send_signal(name);
        self.wait()[0]
    }

    pub fn send_signal(&self, name: &str) {
        signal(&self.child, name);
    }

    /// Stands in for a full disk: from now on, no file of the server's is written past `bytes`.
    #[cfg(target_os = "linux")]
    pub fn limit_files(&self, bytes: &str) {
        let arguments = [format!("--pid={}", self.child.id()), format!("--fsize={bytes}:")];
        assert!(Command::new("prlimit").args(arguments).status().unwrap().success());
    }

    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    pub fn resident_megabytes(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let line = status.lines().find_map(|it| it.strip_prefix("VmRSS:")).unwrap();
        line.trim_end_matches("kB").trim().parse::<u64>().unwrap() / 1024
    }

    /// With no token given, so that the stored one must hold.
    pub fn start_again(&mut self) {
        (self.child, self.admin, self.printed) = spawn(self.folder.path(), None, &mut self.others);
    }

    /// The lines that `wayside run` prints, with the files of [`Server::path`] beside the rules.
    pub fn run(&self, rules: &str, events: &str) -> Vec<String> {
        fs::write(self.path("my.rules"), rules).unwrap();
        fs::write(self.path("events"), events).unwrap();
        let ran = command(self.folder.path()).args(["run", "my.rules", "events"]).output().unwrap();
        assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
        String::from_utf8(ran.stdout).unwrap().lines().map(String::from).collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}
