//! The radio link from an edge to its cloud. Its port stays the same while the cloud's changes.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::process::Server;

#[derive(Default)]
struct State {
    cloud: Option<SocketAddr>,
    /// How many more replies to batches of matches are to be lost.
    losses: u32,
    has_sent_matches: bool,
}

#[derive(Clone)]
pub struct Link {
    pub address: SocketAddr,
    state: Arc<Mutex<State>>,
}

impl Link {
    /// It is down at first.
    pub fn start() -> Link {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let link = Link { address: listener.local_addr().unwrap(), state: Arc::default() };
        let shared = link.clone();
        thread::spawn(move || listener.incoming().flatten().for_each(|it| drop(shared.join(it))));
        link
    }

    /// Under the lock, so that it never connects to a port that the cloud has given up.
    fn join(&self, edge: TcpStream) -> io::Result<()> {
        let state = self.state.lock().unwrap();
        let cloud = TcpStream::connect(state.cloud.ok_or(io::ErrorKind::NotConnected)?)?;
        for (from, to) in [(&edge, &cloud), (&cloud, &edge)] {
            let (link, from, to) = (self.clone(), from.try_clone()?, to.try_clone()?);
            thread::spawn(move || (link.carry(&from, &to), to.shutdown(Shutdown::Both)));
        }
        Ok(())
    }

    fn carry(&self, mut from: &TcpStream, mut to: &TcpStream) -> io::Result<()> {
        let mut buffer = [0; 1 << 16];
        to.set_nodelay(true)?;
        while let length @ 1.. = from.read(&mut buffer)? {
            let (text, mut state) =
                (String::from_utf8_lossy(&buffer[..length]), self.state.lock().unwrap());
            state.has_sent_matches |= text.contains("\"evidence\"");
            let is_receipt =
                text.starts_with("HTTP/") && std::mem::take(&mut state.has_sent_matches);
            if is_receipt && state.losses > 0 {
                state.losses -= 1;
                break;
            }
            if state.cloud.is_none() {
                break;
            }
            drop(state);
            to.write_all(&buffer[..length])?;
        }
        Ok(())
    }

    pub fn up(&self, cloud: &Server) {
        self.state.lock().unwrap().cloud = Some(cloud.admin.address);
    }

    pub fn down(&self) {
        self.state.lock().unwrap().cloud = None;
    }

    /// Gives how many were still to be lost.
    pub fn lose_replies(&self, count: u32) -> u32 {
        std::mem::replace(&mut self.state.lock().unwrap().losses, count)
    }
}
