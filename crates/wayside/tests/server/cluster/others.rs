//! The other processes of a test's server. With `WAYSIDE_TEST_CLUSTER` set, every server has some.

use std::path::Path;
use std::process::Child;

use crate::brokers::free_port;
use crate::process::{log_in, serve_command};

/// Processes and their threads, at each start in turn.
const SHAPES: [(usize, usize); 5] = [(3, 1), (2, 1), (4, 1), (1, 2), (2, 2)];

#[derive(Default)]
pub struct Others {
    is_cluster: bool,
    starts: usize,
    pub peer_timeout: Option<&'static str>,
    /// Where they run, within the folder of process 0.
    pub home: &'static str,
    pub children: Vec<Child>,
}

pub fn hosts(count: usize) -> String {
    Vec::from_iter((0..count).map(|_| format!("127.0.0.1:{}", free_port()))).join(",")
}

impl Others {
    pub fn some() -> Others {
        let mut others = Others::default();
        others.is_cluster = true;
        others
    }

    pub fn imposed() -> Others {
        std::env::var_os("WAYSIDE_TEST_CLUSTER").map_or_else(Others::default, |_| Others::some())
    }

    /// Gives the flags for process 0.
    pub fn start(&mut self, folder: &Path) -> Vec<String> {
        if !self.is_cluster {
            return Vec::new();
        }
        let (processes, threads) = SHAPES[self.starts % SHAPES.len()];
        let (hosts, timeout) = (hosts(processes), self.peer_timeout.unwrap_or("20s"));
        let flags = |process| {
            let line = format!(
                "--hosts {hosts} --process {process} --threads {threads} --peer-timeout {timeout}"
            );
            Vec::from_iter(line.split(' ').map(String::from))
        };
        let spawn = |it| {
            let mut command = serve_command(folder);
            command.current_dir(folder.join(self.home)).args(flags(it));
            command.stderr(log_in(folder)).spawn().unwrap()
        };
        (self.starts, self.children) = (self.starts + 1, (1..processes).map(spawn).collect());
        flags(0)
    }

    /// None if it is the turn of process 0.
    pub fn victim(&mut self) -> Option<&mut Child> {
        let turn = self.starts % (self.children.len() + 1);
        self.children.get_mut(turn.checked_sub(1)?)
    }
}

impl Drop for Others {
    fn drop(&mut self) {
        self.children.iter_mut().for_each(|it| _ = (it.kill(), it.wait()));
    }
}
