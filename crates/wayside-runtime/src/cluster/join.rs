//! Links every two processes. Each calls those before it, and is called by those after it.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use wayside_model::suggest::printable;

use super::link::{Link, Verdict};
use super::{Cluster, Membership};
use crate::RunError;

/// A greeting is this, and then three numbers of four bytes, little end first: [`PROTOCOL`], the
/// process, and how many there are.
const MAGIC: &[u8; 16] = b"wayside cluster\n";
const PROTOCOL: u32 = 2;
/// For one try at a call, and for a caller to say who it is.
const BRIEFLY: Duration = Duration::from_secs(2);

fn greet(mut socket: &TcpStream, us: &Membership, wait: Duration) -> io::Result<[u32; 3]> {
    let ours = [PROTOCOL, us.process as u32, us.hosts.len() as u32].map(u32::to_le_bytes);
    socket.set_nonblocking(false)?;
    socket.set_read_timeout(Some(wait))?;
    socket.write_all(&[MAGIC, ours.as_flattened()].concat())?;
    let (mut magic, mut theirs) = ([0; MAGIC.len()], [[0; 4]; 3]);
    socket.read_exact(&mut magic).map_err(|cause| match cause.kind() {
        ErrorKind::WouldBlock | ErrorKind::TimedOut => io::Error::other("it does not answer"),
        _ => cause,
    })?;
    if magic != *MAGIC {
        return Err(io::Error::other("what listens there is not Wayside"));
    }
    socket.read_exact(theirs.as_flattened_mut())?;
    Ok(theirs.map(u32::from_le_bytes))
}

fn call(us: &Membership, process: usize, wait: Duration) -> io::Result<(TcpStream, [u32; 3])> {
    let mut socket = Err(io::Error::other("that name has no address"));
    for address in us.hosts[process].to_socket_addrs()? {
        socket = socket.or_else(|_| TcpStream::connect_timeout(&address, BRIEFLY));
    }
    let socket = socket?;
    // A call to a free port of one's own machine may be given that very port to call from.
    if socket.local_addr()? == socket.peer_addr()? {
        return Err(ErrorKind::ConnectionRefused.into());
    }
    greet(&socket, us, wait).map(|greeting| (socket, greeting))
}

impl Membership {
    fn name(&self, process: usize) -> String {
        format!("process {process} at {}", printable(&self.hosts[process]))
    }

    fn never_came(&self, who: String, cause: &str) -> RunError {
        let message = format!(
            "{who} did not join within {} s{cause}\n  start every process, each with its own \
             `--process`, or wait longer with `--join-timeout`",
            self.join_timeout.as_secs_f64()
        );
        Verdict { status: 1, message }.into()
    }
}

impl Cluster {
    pub(super) fn link_all(&mut self, us: &Membership) -> Result<(), RunError> {
        let (started, address) = (Instant::now(), &us.hosts[us.process]);
        let listener = TcpListener::bind(address.as_str())
            .and_then(|listener| listener.set_nonblocking(true).map(|()| listener))
            .map_err(RunError::io(format!("listen on {}", printable(address))))?;
        let left = || us.join_timeout.saturating_sub(started.elapsed());
        // Processes that start together should not wait for each other.
        let pause = || std::thread::sleep((started.elapsed() / 50).min(BRIEFLY / 10));
        for process in 0..us.process {
            let (socket, greeting) = loop {
                self.board.check()?;
                match call(us, process, left().max(BRIEFLY)) {
                    Ok(answer) => break answer,
                    Err(cause) if left().is_zero() => {
                        return Err(us.never_came(us.name(process), &format!(": {cause}")));
                    }
                    Err(_) => pause(),
                }
            };
            self.admit(us, socket, greeting, process..process + 1)?;
        }
        while self.links.len() + 1 < us.hosts.len() {
            self.board.check()?;
            // Whoever else calls, such as a health check, is hung up on.
            if let Ok((socket, _)) = listener.accept()
                && let Ok(greeting) = greet(&socket, us, BRIEFLY)
            {
                self.admit(us, socket, greeting, us.process + 1..us.hosts.len())?;
            } else if left().is_zero() {
                let missing = (us.process + 1..us.hosts.len()).filter(|&it| !self.has_link(it));
                let names = Vec::from_iter(missing.map(|it| us.name(it)));
                return Err(us.never_came(names.join(" and "), ""));
            } else {
                pause();
            }
        }
        self.links.sort_by_key(|link| link.process);
        Ok(())
    }

    fn has_link(&self, process: usize) -> bool {
        self.links.iter().any(|link| link.process == process)
    }

    fn admit(
        &mut self,
        us: &Membership,
        socket: TcpStream,
        [protocol, process, count]: [u32; 3],
        expected: std::ops::Range<usize>,
    ) -> Result<(), RunError> {
        let (ours, process) = (us.process, process as usize);
        let differ = |what: String| format!("processes {ours} and {process} differ in {what}");
        let refusal = if protocol != PROTOCOL {
            differ("the version of Wayside".into())
        } else if count as usize != us.hosts.len() {
            differ(format!("the number of `--hosts` ({} and {count})", us.hosts.len()))
        } else if self.has_link(process) || process == ours {
            format!("two processes have `--process {process}`")
        } else if !expected.contains(&process) {
            differ("the order of `--hosts`".into())
        } else {
            let (name, board) = ((process, us.name(process)), self.board.clone());
            let link = Link::open(name, socket, us.peer_timeout, board);
            self.links.push(link.map_err(RunError::io(format!("link to {}", us.name(process))))?);
            return Ok(());
        };
        Err(RunError::NotUnderstood(refusal))
    }
}
