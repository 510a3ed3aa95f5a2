//! One try at a request, and how long to wait before the next.

use std::time::Duration;

use reqwest::header::RETRY_AFTER;
use reqwest::{RequestBuilder, Response, StatusCode};
use wayside_model::suggest::printable;
use wayside_model::time::Time;

use super::fault;
use crate::refusal::Refusal;
use crate::times::{date_text, now, parse_time};

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3600);
/// Of a reply that matters only for its status.
const GLANCE_BYTES: usize = 4096;
const GLANCE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Failure {
    /// Fit for the log.
    pub why: String,
    pub status: Option<StatusCode>,
    /// How the reply began. It is a stranger's text, and stays out of the log.
    pub said: String,
    retry_after: Duration,
}

impl From<String> for Failure {
    fn from(why: String) -> Failure {
        Failure { why, ..Failure::default() }
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Failure {
        refusal.error.into()
    }
}

impl Failure {
    /// For whoever the request was made for.
    pub fn in_full(&self) -> String {
        match printable(&String::from_iter(self.said.trim().chars().take(300))) {
            said if said.is_empty() => self.why.clone(),
            said => format!("{}: {said}", self.why),
        }
    }
}

/// Gives the reply if its status is 2xx.
pub async fn attempt(request: RequestBuilder) -> Result<Response, Failure> {
    let reply = request.send().await.map_err(fault)?;
    let status = reply.status();
    if status.is_success() {
        return Ok(reply);
    }
    let asked = reply.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok());
    Err(Failure {
        why: format!("the reply was {status}"),
        status: Some(status),
        retry_after: asked.and_then(|it| retry_after(it, now())).unwrap_or_default(),
        said: glance(reply).await,
    })
}

/// As much of the body as comes at once. If that is all, the connection can be used again.
pub async fn glance(mut reply: Response) -> String {
    let mut bytes = Vec::new();
    let _ = tokio::time::timeout(GLANCE, read_past(&mut reply, GLANCE_BYTES, &mut bytes)).await;
    String::from_utf8_lossy(&bytes[..bytes.len().min(GLANCE_BYTES)]).into()
}

pub async fn whole_body(mut reply: Response, most: usize) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    read_past(&mut reply, most, &mut bytes).await.map_err(fault)?;
    if bytes.len() > most {
        Err(format!("the reply is over {most} bytes").into())
    } else {
        Ok(bytes)
    }
}

async fn read_past(reply: &mut Response, most: usize, bytes: &mut Vec<u8>) -> reqwest::Result<()> {
    while bytes.len() <= most
        && let Some(chunk) = reply.chunk().await?
    {
        bytes.extend_from_slice(&chunk);
    }
    Ok(())
}

/// Seconds, or a date such as `Sun, 06 Nov 1994 08:49:37 GMT`.
fn retry_after(text: &str, now: Time) -> Option<Duration> {
    let months = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec";
    let wait = match Vec::from_iter(text.split_whitespace())[..] {
        [seconds] => Duration::from_secs(seconds.parse().ok()?),
        [_, day, month, year, clock, "GMT"] => {
            let month = months.split(' ').position(|it| it == month)? + 1;
            let then = parse_time(&format!("{year}-{month:02}-{day}T{clock}Z"), None).ok()?;
            Duration::from_millis((then.0 - now.0).try_into().ok()?)
        }
        _ => return None,
    };
    Some(wait.min(LONGEST_RETRY_AFTER))
}

/// After `failures` in a row. It doubles up to `longest`, and is up to half shorter at random, so
/// that those who failed together do not come back together.
pub fn pause_after(failure: &Failure, failures: u32, longest: Duration) -> Duration {
    let full = (FIRST_PAUSE * (1 << failures.saturating_sub(1).min(20))).min(longest);
    let chance = f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX);
    full.mul_f64(1.0 - chance / 2.0).max(failure.retry_after)
}

pub fn date_in(pause: Duration) -> String {
    date_text(Time(now().0 + pause.as_millis() as i64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = parse_time("1994-11-06T08:49:00Z", None).unwrap();
        let seconds = |text| retry_after(text, now).map(|it| it.as_secs());
        assert_eq!(seconds("120"), Some(120));
        assert_eq!(seconds("Sun, 06 Nov 1994 08:49:37 GMT"), Some(37));
        assert_eq!(seconds("18446744073709551615"), Some(3600));
        for text in ["", "-1", "soon", "Sat, 05 Nov 1994 08:49:37 GMT", "Sun, 6 N 1 1 GMT"] {
            assert_eq!(seconds(text), None, "{text}");
        }
    }

    #[test]
    fn pauses_double_up_to_the_longest() {
        let pause = |failures| pause_after(&Failure::default(), failures, Duration::from_secs(60));
        for (failures, full) in [(1, 500), (2, 1000), (5, 8000), (8, 60_000), (u32::MAX, 60_000)] {
            assert!((full / 2..=full).contains(&pause(failures).as_millis()), "{failures}");
        }
        assert!((0..10).any(|_| pause(8) != pause(8)));
    }
}
