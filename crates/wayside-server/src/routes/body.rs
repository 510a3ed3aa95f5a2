//! Reads the body of a request, within the caller's limit. `Content-Type` is never needed.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use super::caller::Caller;
use crate::refusal::{Answer, Refusal};

/// A body holds a place in its stream's queue, so it may not take for ever.
const LONGEST: Duration = Duration::from_secs(120);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// A client that sends all before it listens would otherwise see only a broken connection.
const DRAINING: Duration = Duration::from_secs(1);

impl Caller {
    pub async fn bytes(&self, body: Body) -> Answer<Vec<u8>> {
        let (limit, announced) = (self.account.limits.body_bytes, body.size_hint().lower());
        let (mut pieces, mut bytes) = (body.into_data_stream(), Vec::new());
        let too_slow = |_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body came too slowly");
        let read = async {
            while announced.max(bytes.len() as u64) <= limit {
                let Some(piece) = timeout(LONGEST_PAUSE, pieces.next()).await.map_err(too_slow)?
                else {
                    return Ok(());
                };
                let broken = |why| Refusal::not_understood(format!("the body broke off: {why}"));
                bytes.extend_from_slice(&piece.map_err(broken)?);
            }
            let _ =
                timeout(DRAINING, async { while let Some(Ok(_)) = pieces.next().await {} }).await;
            let error = format!("the body is too large: your limit `body_bytes` is {limit}");
            Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, error))
        };
        timeout(LONGEST, read).await.map_err(too_slow)??;
        Ok(bytes)
    }

    /// An empty body stands for `{}`.
    pub async fn json<T: DeserializeOwned>(&self, body: Body) -> Answer<T> {
        let bytes = self.bytes(body).await?;
        let text = if bytes.trim_ascii().is_empty() { b"{}" } else { &bytes[..] };
        serde_json::from_slice(text)
            .map_err(|why| Refusal::not_understood(format!("the body's JSON: {why}")))
    }

    /// Every line ends as `\n`.
    pub async fn rules_text(&self, body: Body) -> Answer<String> {
        let text = String::from_utf8(self.bytes(body).await?).ok().filter(|it| !it.contains('\0'));
        let text = text.ok_or_else(|| Refusal::not_understood("the rules are not UTF-8 text"))?;
        Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
    }
}
