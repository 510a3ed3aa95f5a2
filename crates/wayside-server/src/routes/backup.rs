//! A backup of the running server, sent as it is made.

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use axum::body::Body;
use axum::extract::Query;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use tokio::sync::mpsc;
use tracing::{error, info};
use utoipa_axum::routes;

use super::caller::Caller;
use crate::refusal::{Answer, Refusal};
use crate::store::Role;

const PIECE_BYTES: usize = 64 << 10;
/// Meanwhile the database and the disk keep all that the backup needs.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub fn routes() -> super::Routes {
    super::Routes::new().routes(routes!(backup))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NoParameters {}

struct Pieces(mpsc::Sender<io::Result<Vec<u8>>>, tokio::runtime::Handle);

impl Write for Pieces {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sent = self.1.block_on(self.0.send_timeout(Ok(bytes.into()), LONGEST_PAUSE));
        sent.map(|()| bytes.len()).map_err(|_| io::Error::other("the client stopped reading"))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A backup of everything at one moment, for `wayside restore`; needs `administer`
#[utoipa::path(get, path = "/v1/backup", responses(
    (status = 200, description = "A zip archive, which breaks off if the backup fails", body = String, content_type = "application/zip"),
))]
async fn backup(caller: Caller, _: Query<NoParameters>) -> Answer<impl IntoResponse> {
    caller.need(Role::Administer)?;
    let busy = |_| Refusal::new(StatusCode::TOO_MANY_REQUESTS, "another backup is under way");
    let turn = caller.app.backing_up.clone().try_lock_owned().map_err(busy)?;
    let (sender, mut pieces) = mpsc::channel(8);
    let out = Pieces(sender.clone(), tokio::runtime::Handle::current());
    tokio::task::spawn_blocking(move || {
        let (Caller { app, user, .. }, mut out) =
            (caller, BufWriter::with_capacity(PIECE_BYTES, out));
        let written = crate::backup::write(&app.folder, &app.store, &mut out);
        drop(turn);
        match written.and_then(|()| out.flush()) {
            Ok(()) => info!(user = user.name, "sent a backup"),
            Err(error) => {
                error!(%error, "a backup failed");
                drop(out.into_parts());
                let _ = sender.blocking_send(Err(error));
            }
        }
    });
    let first = pieces.recv().await.unwrap_or_else(|| Err(io::Error::other("see the log")));
    let first = first.map_err(|why| Refusal::unavailable(format!("cannot back up: {why}")))?;
    let body = stream::iter([Ok(first)]).chain(stream::poll_fn(move |it| pieces.poll_recv(it)));
    let headers = [
        (header::CONTENT_TYPE, "application/zip"),
        (header::CONTENT_DISPOSITION, "attachment; filename=\"wayside-backup.zip\""),
        (header::CACHE_CONTROL, "no-store"),
    ];
    Ok((headers, Body::from_stream(body)))
}
