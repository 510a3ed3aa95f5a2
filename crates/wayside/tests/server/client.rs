//! Just enough of HTTP. In version 1.0, a reply has no chunks and ends with its connection.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

#[derive(Clone)]
pub struct Client {
    pub address: SocketAddr,
    pub token: String,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub body: String,
}

impl Reply {
    #[track_caller]
    pub fn is(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.body);
        if status == 204 { Value::Null } else { serde_json::from_str(&self.body).unwrap() }
    }

    #[track_caller]
    pub fn refuses(self, status: u16, cause: &str) -> Value {
        let refusal = self.is(status);
        assert!(refusal["error"].as_str().unwrap().contains(cause), "{refusal}");
        refusal
    }

    /// The matches, byte for byte.
    #[track_caller]
    pub fn lines(self) -> Vec<String> {
        #[derive(Deserialize)]
        struct Page {
            matches: Vec<Box<RawValue>>,
        }
        assert_eq!(self.status, 200, "{}", self.body);
        let page: Page = serde_json::from_str(&self.body).unwrap();
        page.matches.iter().map(|it| it.get().into()).collect()
    }
}

/// A reply whose body is still to come.
pub struct Open(BufReader<TcpStream>);

impl Open {
    fn head(&mut self) -> io::Result<(u16, String)> {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if self.0.read_line(&mut head)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        Ok((head[9..12].parse().unwrap(), head.to_lowercase()))
    }

    /// The next server-sent event that has data, as its id and that data. None at the end.
    pub fn event(&mut self) -> Option<(u64, String)> {
        let mut id = 0;
        for line in self.0.by_ref().lines().map(Result::unwrap) {
            match line.split_once(": ") {
                Some(("id", text)) => id = text.parse().unwrap(),
                Some(("data", text)) => return Some((id, text.into())),
                _ => {}
            }
        }
        None
    }
}

impl Client {
    /// Sends the head of a request. Each of `headers` ends its line.
    pub fn begin(&self, request: &str, headers: &str, length: usize) -> io::Result<TcpStream> {
        let mut socket = TcpStream::connect(self.address)?;
        socket.set_read_timeout(Some(Duration::from_secs(60)))?;
        socket.set_nodelay(true)?;
        let token = format!("Authorization: Bearer {}\r\n", self.token);
        let token = if self.token.is_empty() { "" } else { &token };
        let head =
            format!("{request} HTTP/1.0\r\n{token}{headers}Content-Length: {length}\r\n\r\n");
        socket.write_all(head.as_bytes())?;
        Ok(socket)
    }

    /// `request` is a method and a path.
    pub fn attempt(&self, request: &str, body: &[u8]) -> io::Result<Reply> {
        let mut socket = self.begin(request, "", body.len())?;
        // A refusal may come before the body has gone.
        let _ = socket.write_all(body);
        let mut open = Open(BufReader::new(socket));
        let (status, head) = open.head()?;
        let length = head.lines().find_map(|it| it.strip_prefix("content-length: "));
        let mut body = vec![0; length.map_or(0, |it| it.parse().unwrap())];
        open.0.read_exact(&mut body)?;
        Ok(Reply { status, head, body: String::from_utf8(body).unwrap() })
    }

    pub fn ask(&self, request: &str, body: impl AsRef<[u8]>) -> Reply {
        self.attempt(request, body.as_ref()).unwrap()
    }

    pub fn get(&self, path: &str) -> Reply {
        self.ask(&format!("GET {path}"), "")
    }

    pub fn follow(&self, query: &str, headers: &str) -> Open {
        let socket = self.begin(&format!("GET /v1/matches/live?{query}"), headers, 0).unwrap();
        let mut open = Open(BufReader::new(socket));
        let (status, head) = open.head().unwrap();
        assert!(status == 200 && head.contains("text/event-stream"), "{head}");
        open
    }

    pub fn with_token(&self, token: &str) -> Client {
        Client { address: self.address, token: token.into() }
    }

    pub fn add_user(&self, name: &str, roles: &[&str], streams: &[&str]) -> Client {
        let rights = json!({"roles": roles, "streams": streams}).to_string();
        let user = self.ask(&format!("PUT /v1/users/{name}"), rights).is(201);
        self.with_token(user["token"].as_str().unwrap())
    }

    pub fn add_recorded_stream(&self, name: &str) {
        let settings = r#"{"clock": "recorded", "lateness": "0 s"}"#;
        self.ask(&format!("PUT /v1/streams/{name}"), settings).is(201);
    }

    /// To the stream `s`.
    #[track_caller]
    pub fn subscribe(&self, name: &str, rules: &str) -> Value {
        self.ask(&format!("PUT /v1/streams/s/rules/{name}"), rules).is(201)
    }

    /// To the stream `s`.
    #[track_caller]
    pub fn send(&self, events: &str) -> Value {
        self.ask("POST /v1/streams/s/events", events).is(200)
    }

    /// Sends events to the stream `s`, and seals it up to the newest.
    #[track_caller]
    pub fn play(&self, events: &str) {
        self.send(events);
        self.ask("POST /v1/streams/s/seal", "").is(200);
    }

    /// Each match as its rule, the id of its `v`, and its time.
    pub fn found(&self, query: &str) -> Vec<String> {
        let page = self.get(&format!("/v1/matches?{query}")).is(200);
        let brief = |it: &Value| format!("{} {} {}", it["rule"], it["subjects"]["v"], it["at"]);
        page["matches"].as_array().unwrap().iter().map(|it| brief(it).replace('"', "")).collect()
    }

    /// Of the stream `s`.
    pub fn health(&self) -> Value {
        self.get("/v1/streams/s").is(200)["health"].take()
    }
}
