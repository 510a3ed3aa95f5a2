//! `wayside demo`.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use crate::client::Client;
use crate::eventually;
use crate::process::command;

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
fn its_link_signs_in_a_match_comes_and_nothing_is_left() {
    let folder = tempfile::tempdir().unwrap();
    let mut demo = command(folder.path());
    demo.args(["demo", "--listen", "127.0.0.1:0"]).env("TMPDIR", folder.path());
    let mut demo = Running(demo.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
    let mut lines = BufReader::new(demo.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    let link = lines.find(|it| it.contains("http://")).unwrap();
    let (address, token) = link.trim()["http://".len()..].split_once("/#token=").unwrap();
    let user = Client { address: address.parse().unwrap(), token: token.into() };

    eventually(|| user.get("/v1/matches").lines().pop());
    let evidence = user.get("/v1/matches/1/events").is(200);
    assert!(evidence["events"][0]["lon"].is_number(), "{evidence}");
    let subscriptions = user.get("/v1/subscriptions").is(200);
    assert!(
        subscriptions["subscriptions"].as_array().unwrap().iter().all(|it| it["state"] == "active")
    );

    let line = format!("kill -s TERM {}", demo.0.id());
    assert!(Command::new("sh").args(["-c", &line]).status().unwrap().success());
    assert!(demo.0.wait().unwrap().success());
    let log = std::io::read_to_string(demo.0.stderr.take().unwrap()).unwrap();
    assert!(!log.contains("INFO"), "{log}");
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
