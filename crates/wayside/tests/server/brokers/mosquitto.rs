//! A Mosquitto broker of the test's own, and its clients.

use std::fs;
use std::io::Write;
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use super::{free_port, write_certificate};
use crate::eventually;

pub const PASSWORD: &str = "the-password-of-the-broker";

pub struct Mosquitto {
    pub folder: TempDir,
    /// For anyone.
    pub port: u16,
    /// With TLS, for `wayside` with a certificate and [`PASSWORD`].
    pub secure_port: u16,
    child: Option<Child>,
}

fn program(name: &str) -> Command {
    let mut command = Command::new(name);
    command.env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap()));
    command
}

impl Mosquitto {
    pub fn start() -> Mosquitto {
        Mosquitto::with("")
    }

    /// Nobody may publish. With such a list, Mosquitto keeps nothing for a session that it restored.
    pub fn read_only() -> Mosquitto {
        Mosquitto::with("acl_file access\nmax_queued_messages 1000")
    }

    fn with(setting: &str) -> Mosquitto {
        let (folder, port, secure_port) = (TempDir::new().unwrap(), free_port(), free_port());
        write_certificate(folder.path());
        let settings = format!(
            "per_listener_settings true\nuser root\npersistence true\nmax_queued_messages 0
listener {port} 127.0.0.1\nallow_anonymous true\n{setting}
listener {secure_port} 127.0.0.1\npassword_file passwords\nrequire_certificate true
cafile cert.pem\ncertfile cert.pem\nkeyfile key.pem\n"
        );
        fs::write(folder.path().join("settings"), settings).unwrap();
        fs::write(folder.path().join("access"), "topic read #\n").unwrap();
        let mut add_user = program("mosquitto_passwd");
        add_user.current_dir(&folder).args(["-b", "-c", "passwords", "wayside", PASSWORD]);
        assert!(add_user.status().is_ok_and(|it| it.success()), "run .ci/install-mosquitto");
        let mut broker = Mosquitto { folder, port, secure_port, child: None };
        broker.start_again();
        broker
    }

    pub fn start_again(&mut self) {
        let mut command = program("mosquitto");
        command.current_dir(&self.folder).args(["-c", "settings"]).stderr(Stdio::null());
        let child = self.child.insert(command.spawn().unwrap());
        eventually(|| {
            assert_eq!(child.try_wait().unwrap(), None);
            TcpStream::connect(("127.0.0.1", self.secure_port)).ok()
        });
    }

    /// It saves its sessions, which it would not if it were killed.
    pub fn stop(&mut self) {
        let mut child = self.child.take().unwrap();
        let line = format!("kill {}", child.id());
        assert!(Command::new("sh").args(["-c", &line]).status().unwrap().success());
        child.wait().unwrap();
    }

    /// For the server's file, as the broker `b`.
    pub fn settings(&self, version: &str) -> String {
        format!("[brokers.b]\nurl = 'mqtt://127.0.0.1:{}'\nversion = '{version}'\n", self.port)
    }

    fn client(&self, name: &str, topic: &str) -> Command {
        let mut command = program(name);
        command.args(["-h", "127.0.0.1", "-p", &self.port.to_string(), "-q", "1", "-t", topic]);
        command
    }

    /// Returns once the broker has them all.
    pub fn publish(&self, topic: &str, messages: &[impl AsRef<str>]) {
        let mut client =
            self.client("mosquitto_pub", topic).arg("-l").stdin(Stdio::piped()).spawn().unwrap();
        let lines = String::from_iter(messages.iter().flat_map(|it| [it.as_ref(), "\n"]));
        client.stdin.take().unwrap().write_all(lines.as_bytes()).unwrap();
        assert!(client.wait().unwrap().success());
    }

    /// Subscribes in a session that is kept, and gives so many of its messages.
    pub fn receive(&self, topic: &str, count: usize) -> Vec<String> {
        let mut client = self.client("mosquitto_sub", topic);
        client.args(["-c", "-i", "reader", "-W", "60"]);
        if count == 0 {
            client.arg("-E")
        } else {
            client.args(["-C", &count.to_string()])
        };
        let output = client.output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().lines().map(String::from).collect()
    }
}

impl Drop for Mosquitto {
    fn drop(&mut self) {
        let _ = self.child.as_mut().map(|it| (it.kill(), it.wait()));
    }
}
