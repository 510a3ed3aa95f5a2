//! A PostgreSQL server of a test's own.

use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use tempfile::TempDir;

use crate::eventually;

const ACCESS: &str =
    "hostssl all guarded 127.0.0.1/32 scram-sha-256\nhost all wayside 127.0.0.1/32 trust\n";

pub struct Cluster {
    folder: TempDir,
    pub port: u16,
    child: Option<Child>,
}

/// Debian's newest, or else that on the PATH.
fn program(name: &str) -> PathBuf {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let found = versions.map(|it| it.path().join("bin").join(name)).filter(|it| it.exists());
    found.max().unwrap_or(name.into())
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|why| panic!("{command:?}: {why}"));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().into()
}

pub fn psql(url: &str, sql: &str) -> String {
    output(Command::new(program("psql")).args(["-XAtq", "-d", url, "-c", sql]))
}

/// PostgreSQL will not run as root.
fn stand_in() -> Option<u32> {
    (output(Command::new("id").arg("-u")) == "0").then_some(65534)
}

impl Cluster {
    /// Its certificate is for `localhost`, and is its own authority.
    pub fn new() -> Cluster {
        let folder = TempDir::new().unwrap();
        chown(folder.path(), stand_in(), None).unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut cluster = Cluster { folder, port, child: None };
        output(cluster.command("initdb").args([
            "-U",
            "wayside",
            "-E",
            "UTF8",
            "--no-locale",
            "-N",
        ]));
        let made = rcgen::generate_simple_self_signed(["localhost".to_string()]).unwrap();
        let (certificate, key) = (made.cert.pem(), made.signing_key.serialize_pem());
        for (name, text) in
            [("server.crt", &*certificate), ("server.key", &key), ("pg_hba.conf", ACCESS)]
        {
            let path = cluster.path(name);
            fs::write(&path, text).unwrap();
            fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
            chown(&path, stand_in(), None).unwrap();
        }
        cluster.start();
        cluster
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join("data").join(name)
    }

    fn command(&self, name: &str) -> Command {
        let mut command = Command::new(program(name));
        stand_in().into_iter().for_each(|id| _ = command.uid(id).gid(id));
        command.current_dir(self.folder.path()).args(["-D", "data"]);
        command
    }

    pub fn start(&mut self) {
        let (log, port) = (self.folder.path().join("log"), self.port.to_string());
        let mut command = self.command("postgres");
        command.args(["-h", "127.0.0.1", "-p", &port, "-k", "", "-l", "-F"]);
        let child = self.child.insert(command.stderr(File::create(&log).unwrap()).spawn().unwrap());
        eventually(|| {
            let (status, log) = (child.try_wait().unwrap(), fs::read_to_string(&log).unwrap());
            assert!(status.is_none(), "{log}");
            log.contains("ready to accept connections").then_some(())
        });
    }

    /// As in a crash, it must recover at the next start.
    pub fn crash(&mut self) {
        if let Some(mut child) = self.child.take() {
            let _ = self.command("pg_ctl").args(["stop", "-W", "-m", "immediate"]).output();
            let _ = child.wait();
        }
    }

    pub fn url(&self, database: &str) -> String {
        format!("postgres://wayside@127.0.0.1:{}/{database}?sslmode=disable", self.port)
    }

    /// Makes an empty database, and gives the setting that names it.
    pub fn add(&self, database: &str) -> String {
        psql(&self.url("postgres"), &format!("CREATE DATABASE {database}"));
        format!("database = \"{}\"\n", self.url(database))
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.crash();
    }
}
