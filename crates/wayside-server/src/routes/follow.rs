//! The event base as server-sent events.
//!
//! A follower is only a cursor. It reads the next page when its client has taken the last, so a
//! slow one costs a page of memory and holds up nobody.

use std::convert::Infallible;
use std::sync::Arc;

use axum::extract::Query;
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{StreamExt, stream};
use tokio::sync::{OwnedSemaphorePermit, watch};

use super::caller::Caller;
use super::matches::Selection;
use crate::refusal::{Answer, Refusal};
use crate::store::Filter;

const PAGE: usize = 500;

struct Follower {
    caller: Caller,
    selection: Selection,
    filter: Arc<Filter>,
    cursor: u64,
    news: watch::Receiver<()>,
    _permit: OwnedSemaphorePermit,
}

impl Follower {
    /// Waits for events. Gives none once the token no longer holds, or the store fails.
    async fn next(&mut self) -> Option<Vec<Event>> {
        loop {
            // Before reading, so that what is stored during the read wakes it again.
            self.news.mark_unchanged();
            let (caller, cursor, filter) =
                (self.caller.renewed().ok()?, self.cursor, self.filter.clone());
            let read = caller
                .run(move |it| Ok(it.app.store.matches(it.user.number, cursor, PAGE, &filter)?));
            let page = read.await.ok()?;
            let mut events = Vec::new();
            if page.missed > 0 {
                let event = Event::default().event("missed").id((cursor + page.missed).to_string());
                events.push(event.data(page.missed.to_string()));
            }
            for found in page.matches {
                events.push(
                    Event::default().id(found.cursor.to_string()).data(self.selection.spell(found)),
                );
            }
            self.cursor = page.next;
            if !events.is_empty() {
                return Some(events);
            }
            self.news.changed().await.ok()?;
        }
    }
}

/// The caller's event base as server-sent events, which go on as matches come
///
/// Each event's id is its cursor, and the header `Last-Event-ID` overrides `after`. An event of the
/// type `missed` gives how many matches expired unread.
#[utoipa::path(get, path = "/v1/matches/live", params(Selection), responses(
    (status = 200, description = "One event for each match", body = String, content_type = "text/event-stream"),
))]
pub async fn follow_matches(
    caller: Caller,
    headers: HeaderMap,
    Query(mut selection): Query<Selection>,
) -> Answer<impl IntoResponse> {
    if selection.limit.is_some() {
        return Err(Refusal::not_understood("server-sent events take no `limit`"));
    }
    if let Some(id) = headers.get("last-event-id").filter(|it| !it.is_empty()) {
        selection.after = Some(String::from_utf8_lossy(id.as_bytes()).into());
    }
    let begins_now = selection.after.as_deref() == Some("now");
    let (filter, _permit) = (Arc::new(selection.filter()?), caller.account.admit_follower()?);
    let (cursor, selection) = caller.run(|it| Ok((selection.cursor(it)?, selection))).await?;
    let (app, news) = (caller.app.clone(), caller.account.news.subscribe());
    let follower = Follower { caller, selection, filter, cursor, news, _permit };
    let pages = stream::unfold(follower, |mut it| async { Some((it.next().await?, it)) });
    // A client that began `now` and loses the connection before any match must not begin now again.
    let opening = begins_now.then(|| Event::default().id(cursor.to_string()));
    let events = stream::iter(opening).chain(pages.flat_map(stream::iter));
    let events = events.take_until(async move { app.stopping().await }).map(Ok::<_, Infallible>);
    Ok(([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::new())))
}
