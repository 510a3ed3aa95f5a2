//! Takes connections, and answers HTTP/1.1 on them.
//!
//! Invariant: a connection on which no user's token has come never keeps another out. When there is
//! no room, the oldest of those is closed.

mod tls;

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use axum::Router;
use axum::http::{HeaderMap, Request, header};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use serde::Deserialize;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tracing::warn;
use wayside_runtime::RunError;

use self::tls::Tls;
pub use self::tls::TlsSettings;
use crate::accounts::token_hash;
use crate::app::App;
use crate::settings::Settings;
use crate::times::Period;

const BETWEEN_WARNINGS: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConnectionSettings {
    most: NonZeroU32,
    /// For a handshake, and then for the head of each request.
    wait: Period,
}

impl Default for ConnectionSettings {
    fn default() -> ConnectionSettings {
        let wait = Period(wayside_model::time::Duration(30_000));
        ConnectionSettings { most: const { NonZeroU32::new(10_000).unwrap() }, wait }
    }
}

pub struct Listener {
    socket: TcpListener,
    pub address: SocketAddr,
    tls: Option<Arc<Tls>>,
}

/// Where the system tells it.
fn most_open_files() -> Option<usize> {
    let limits = std::fs::read_to_string("/proc/self/limits").ok()?;
    let line = limits.lines().find_map(|it| it.strip_prefix("Max open files"))?;
    line.split_whitespace().next()?.parse().ok()
}

impl Listener {
    pub async fn bind(settings: &Settings) -> Result<Listener, RunError> {
        let tls = settings.tls.as_ref().map(|it| Tls::start(it, &settings.folder)).transpose()?;
        let wanted = settings.address();
        let bound = TcpListener::bind(wanted).await.and_then(|it| Ok((it.local_addr()?, it)));
        let (address, socket) = bound.map_err(RunError::io(format!("listen on {wanted}")))?;
        if tls.is_none() && !address.ip().is_loopback() {
            warn!(%address, "tokens and events travel unencrypted; set `[tls]`");
        }
        Ok(Listener { socket, address, tls })
    }

    /// Returns once the server is stopping, and every request that was under way is answered.
    pub async fn serve(self, app: &Arc<App>, router: Router) {
        // The logs and the database must still be able to open files.
        let room = most_open_files().map_or(usize::MAX, |it| it / 2);
        let most = room.min(app.settings.connections.most.get() as usize);
        let mut open = Open { tasks: JoinSet::new(), strangers: VecDeque::new(), most };
        let mut last_warning: Option<Instant> = None;
        let mut complain = |cause: &dyn std::fmt::Display| {
            if last_warning.is_none_or(|it| it.elapsed() >= BETWEEN_WARNINGS) {
                warn!(%cause, most, "cannot take a connection");
                last_warning = Some(Instant::now());
            }
        };
        loop {
            let accepted = tokio::select! {
                accepted = self.socket.accept() => accepted,
                Some(_) = open.tasks.join_next() => continue,
                () = app.stopping() => break,
            };
            match accepted {
                Ok((socket, _)) if open.make_room().await => {
                    let (app, router, is_known) = (app.clone(), router.clone(), Arc::default());
                    let connection = Connection { app, router, is_known: Arc::clone(&is_known) };
                    let tls = self.tls.as_ref().map(|it| it.acceptor());
                    let task = open.tasks.spawn(connection.run(socket, tls));
                    open.strangers.push_back((task, is_known));
                }
                Ok(_) => complain(&"users have all that are allowed"),
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    complain(&error);
                    sleep(Duration::from_millis(100)).await;
                }
            }
        }
        drop(self.socket);
        while open.tasks.join_next().await.is_some() {}
    }
}

struct Open {
    tasks: JoinSet<()>,
    /// Oldest first. Some may have ended, or shown a token, since they came.
    strangers: VecDeque<(AbortHandle, Arc<AtomicBool>)>,
    most: usize,
}

impl Open {
    async fn make_room(&mut self) -> bool {
        let is_stranger = |(task, is_known): &(AbortHandle, Arc<AtomicBool>)| {
            !task.is_finished() && !is_known.load(Relaxed)
        };
        while self.tasks.try_join_next().is_some() {}
        if self.strangers.len() > 2 * self.tasks.len() {
            self.strangers.retain(is_stranger);
        }
        if self.tasks.len() >= self.most {
            let oldest = std::iter::from_fn(|| self.strangers.pop_front()).find(is_stranger);
            let Some((task, _)) = oldest else { return false };
            task.abort();
            self.tasks.join_next().await;
        }
        true
    }
}

struct Connection {
    app: Arc<App>,
    router: Router,
    is_known: Arc<AtomicBool>,
}

impl Connection {
    fn wait(&self) -> Duration {
        Duration::from_millis(self.app.settings.connections.wait.0.0.clamp(1, 86_400_000) as u64)
    }

    async fn run(self, socket: TcpStream, tls: Option<TlsAcceptor>) {
        // An alert is small, and must not wait for more to fill its packet.
        let _ = socket.set_nodelay(true);
        let Some(tls) = tls else { return self.answer(socket).await };
        let handshake = tokio::select! {
            handshake = timeout(self.wait(), tls.accept(socket)) => handshake,
            () = self.app.stopping() => return,
        };
        if let Ok(Ok(socket)) = handshake {
            self.answer(socket).await;
        }
    }

    fn has_token(&self, headers: &HeaderMap) -> bool {
        let words =
            headers.get(header::AUTHORIZATION).and_then(|it| it.to_str().ok()?.split_once(' '));
        words
            .is_some_and(|it| self.app.accounts.with_token_hash(&token_hash(it.1.trim())).is_some())
    }

    async fn answer(&self, socket: impl AsyncRead + AsyncWrite + Unpin) {
        let router = TowerToHyperService::new(self.router.clone());
        let service = service_fn(|request: Request<Incoming>| {
            if !self.is_known.load(Relaxed) && self.has_token(request.headers()) {
                self.is_known.store(true, Relaxed);
            }
            router.call(request)
        });
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(self.wait());
        let mut connection =
            std::pin::pin!(builder.serve_connection(TokioIo::new(socket), service));
        // Whatever goes wrong here is the client's to see.
        tokio::select! {
            _ = connection.as_mut() => return,
            () = self.app.stopping() => connection.as_mut().graceful_shutdown(),
        }
        let _ = connection.await;
    }
}
