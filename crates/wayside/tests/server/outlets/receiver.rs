//! A receiver of webhooks. It holds its port even while it plays dead, so no other gets them.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex};
use std::thread;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::Value;

use crate::eventually;

#[derive(Clone)]
pub struct Request {
    /// By name in lower case.
    pub headers: HashMap<String, String>,
    pub body: String,
    pub is_taken: bool,
}

pub enum Reaction {
    /// A status, and whatever should follow it in the head.
    Reply(&'static str),
    HangUp,
    /// Says nothing until the sender gives up.
    Hang,
    /// A 200 whose body never ends.
    Flood,
}

pub const OK: Reaction = Reaction::Reply("200 OK");

type Manner = Box<dyn FnMut(&Request) -> Reaction + Send>;

#[derive(Clone)]
pub struct Receiver {
    pub address: SocketAddr,
    requests: Arc<Mutex<Vec<Request>>>,
    manner: Arc<Mutex<Manner>>,
}

impl Request {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    pub fn cursors(&self) -> Vec<u64> {
        let json = self.json();
        let matches = json["matches"].as_array().map_or(std::slice::from_ref(&json), |it| it);
        matches.iter().map(|it| it["cursor"].as_u64().unwrap()).collect()
    }

    pub fn is_signed_with(&self, secret: &Value) -> bool {
        let key = STANDARD.decode(&secret.as_str().unwrap()["whsec_".len()..]).unwrap();
        let (id, time) = (&self.headers["webhook-id"], &self.headers["webhook-timestamp"]);
        let mac = Hmac::<sha2::Sha256>::new_from_slice(&key).unwrap();
        let mac = mac.chain_update(format!("{id}.{time}.{}", self.body));
        self.headers["webhook-signature"].split(' ').any(|it| {
            let signature = STANDARD.decode(it.strip_prefix("v1,").unwrap()).unwrap();
            mac.clone().verify_slice(&signature).is_ok()
        })
    }
}

impl Receiver {
    pub fn start() -> Receiver {
        Receiver::start_with(None)
    }

    pub fn start_with(tls: Option<Arc<ServerConfig>>) -> Receiver {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, manner) = (listener.local_addr().unwrap(), Box::new(|_: &_| OK) as Manner);
        let receiver =
            Receiver { address, requests: Arc::default(), manner: Mutex::new(manner).into() };
        let shared = receiver.clone();
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (shared, tls) = (shared.clone(), tls.clone());
                thread::spawn(move || match tls {
                    Some(tls) => {
                        shared.serve(StreamOwned::new(ServerConnection::new(tls).unwrap(), socket))
                    }
                    None => shared.serve(socket),
                });
            }
        });
        receiver
    }

    fn serve(&self, socket: impl Read + Write) -> io::Result<()> {
        let mut socket = BufReader::new(socket);
        while socket.read_line(&mut String::new())? > 0 {
            let lines = socket.by_ref().lines().map_while(Result::ok);
            let field =
                |line: String| line.split_once(": ").map(|it| (it.0.to_lowercase(), it.1.into()));
            let headers: HashMap<String, String> = lines.map_while(field).collect();
            let Some(length) = headers.get("content-length") else { break };
            let mut body = vec![0; length.parse().unwrap()];
            socket.read_exact(&mut body)?;
            let mut request =
                Request { headers, body: String::from_utf8(body).unwrap(), is_taken: false };
            let reaction = (self.manner.lock().unwrap())(&request);
            request.is_taken = matches!(reaction, Reaction::Flood | Reaction::Reply("200 OK"));
            let echo = request.headers.get("authorization").map_or("nothing", |it| it).to_string();
            self.requests.lock().unwrap().push(request);
            match reaction {
                Reaction::Reply(head) => {
                    let length = echo.len();
                    let reply =
                        format!("HTTP/1.1 {head}\r\nContent-Length: {length}\r\n\r\n{echo}");
                    socket.get_mut().write_all(reply.as_bytes())?;
                }
                Reaction::HangUp => break,
                Reaction::Hang => drop(io::copy(&mut socket, &mut io::sink())?),
                Reaction::Flood => {
                    let mut reply = b"HTTP/1.1 200 OK\r\n\r\n".chain(io::repeat(b'x'));
                    io::copy(&mut reply, socket.get_mut())?;
                }
            }
        }
        Ok(())
    }

    pub fn behave(&self, manner: impl FnMut(&Request) -> Reaction + Send + 'static) {
        *self.manner.lock().unwrap() = Box::new(manner);
    }

    pub fn url(&self) -> String {
        format!("http://{}/hook", self.address)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// Waits until so many have come.
    pub fn await_requests(&self, count: usize) -> Vec<Request> {
        eventually(|| Some(self.requests()).filter(|it| it.len() >= count))
    }

    /// The cursors of the matches that it has acknowledged, once there are so many.
    pub fn taken(&self, count: usize) -> Vec<u64> {
        eventually(|| {
            let taken = self.requests().into_iter().filter(|it| it.is_taken);
            Some(Vec::from_iter(taken.flat_map(|it| it.cursors()))).filter(|it| it.len() >= count)
        })
    }
}
