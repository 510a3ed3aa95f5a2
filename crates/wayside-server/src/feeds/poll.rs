//! A URL that is fetched again and again, as GTFS-Realtime is published.

use std::convert::Infallible;
use std::time::Duration;

use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Response, StatusCode};
use tokio::time::{Instant, sleep_until};
use wayside_model::hash::{combine, hash_bytes};
use wayside_model::suggest::quote;

use super::intake::{Intake, blocking};
use super::memory::Recent;
use super::reader::Reading;
use super::settings::PollFeed;
use crate::outbound;
use crate::times::now;

const MOST_MEBIBYTES: usize = 64;
const MOST_REDIRECTS: usize = 5;
const MOST_HEADERS: usize = 20;

/// After failures the interval doubles up to this.
const LONGEST_BACK_OFF: Duration = Duration::from_secs(60);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3600);

pub fn headers(settings: &PollFeed) -> Result<HeaderMap, String> {
    if settings.headers.len() > MOST_HEADERS {
        return Err(format!("a feed may have {MOST_HEADERS} headers"));
    }
    let own = [header::HOST, header::CONTENT_LENGTH, header::TRANSFER_ENCODING, header::CONNECTION];
    let header = |(name, value): (&String, &String)| {
        let wrong = || format!("the header {} cannot be sent so", quote(name));
        let name = HeaderName::try_from(name).ok().filter(|it| !own.contains(it));
        let (name, mut value) = name.zip(HeaderValue::try_from(value).ok()).ok_or_else(wrong)?;
        value.set_sensitive(true);
        Ok((name, value))
    };
    settings.headers.iter().map(header).collect()
}

pub async fn attend(intake: &Intake, settings: &PollFeed) -> Result<Infallible, String> {
    let interval = Duration::from_millis(settings.interval.0.0 as u64);
    let (conditions, seen, asked_to_wait) = Default::default();
    let (mut poller, mut pause) =
        (Poller { intake, settings, conditions, seen, asked_to_wait }, interval);
    loop {
        let began = Instant::now();
        let fault = poller.poll().await.err();
        pause =
            if fault.is_some() { LONGEST_BACK_OFF.min(pause * 2).max(interval) } else { interval };
        intake.feed.report(&intake.app, fault);
        sleep_until(began + pause.max(std::mem::take(&mut poller.asked_to_wait))).await;
    }
}

struct Poller<'a> {
    intake: &'a Intake,
    settings: &'a PollFeed,
    /// They ask for the body only if it differs from the last that was taken.
    conditions: HeaderMap,
    /// A body repeats a vehicle's last position until there is a newer one.
    seen: Recent<u64, ()>,
    asked_to_wait: Duration,
}

impl Poller<'_> {
    async fn poll(&mut self) -> Result<(), String> {
        let response = self.request().await?;
        let header = |name| response.headers().get(name).cloned();
        match response.status() {
            StatusCode::NOT_MODIFIED if !self.conditions.is_empty() => return Ok(()),
            StatusCode::NO_CONTENT => return Ok(()),
            StatusCode::OK => {}
            status => {
                let seconds =
                    header(header::RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
                self.asked_to_wait =
                    LONGEST_RETRY_AFTER.min(Duration::from_secs(seconds.unwrap_or(0)));
                return Err(format!("the source answered {status}"));
            }
        }
        let conditions = [
            header(header::ETAG).map(|it| (header::IF_NONE_MATCH, it)),
            header(header::LAST_MODIFIED).map(|it| (header::IF_MODIFIED_SINCE, it)),
        ];
        self.take(body(response).await?).await?;
        self.conditions = conditions.into_iter().flatten().collect();
        Ok(())
    }

    async fn request(&self) -> Result<Response, String> {
        let app = &self.intake.app;
        let check = |url: &str| {
            outbound::check(app, url).map_err(|why| format!("its address is not allowed: {why}"))
        };
        let client = outbound::client(app).map_err(|why| format!("cannot make requests: {why}"))?;
        let mut url = check(&self.settings.url)?;
        let origin = url.origin();
        for _ in 0..=MOST_REDIRECTS {
            // The readers unpack it.
            let mut request = client.get(url.clone()).header(header::ACCEPT_ENCODING, "gzip");
            if url.origin() == origin {
                request = request.headers(headers(self.settings)?);
            }
            let response = request.headers(self.conditions.clone()).send().await;
            let response = response.map_err(outbound::fault)?;
            let location = response.headers().get(header::LOCATION);
            let next = location.and_then(|it| url.join(it.to_str().ok()?).ok());
            match next.filter(|_| response.status().is_redirection()) {
                Some(next) => url = check(next.as_str())?,
                None => return Ok(response),
            }
        }
        Err(format!("the source redirects more than {MOST_REDIRECTS} times"))
    }

    async fn take(&mut self, body: Vec<u8>) -> Result<(), String> {
        let mut options = self.intake.read_options()?;
        options.received = Some(now());
        let read = blocking(move || {
            let mut reading = Reading::default();
            reading.add_body(0, body, &options).map(|()| reading)
        });
        let mut reading = read.await?.map_err(|why| format!("the reply cannot be read: {why}"))?;
        let mut is_new = |hash| self.seen.put(hash, ()).is_none();
        reading.items.retain(|it| is_new(combine(it.sent.digest, it.time().0 as u64)));
        reading
            .rejects
            .retain(|(_, it)| is_new(hash_bytes(format!("{}{}", it.reason, it.record).as_bytes())));
        self.intake.accept(reading.sum_up(1)).await
    }
}

async fn body(mut response: Response) -> Result<Vec<u8>, String> {
    let (announced, mut body) = (response.content_length().unwrap_or(0), Vec::new());
    while announced.max(body.len() as u64) <= (MOST_MEBIBYTES << 20) as u64 {
        match response.chunk().await.map_err(outbound::fault)? {
            Some(chunk) => body.extend_from_slice(&chunk),
            None => return Ok(body),
        }
    }
    Err(format!("the reply has more than {MOST_MEBIBYTES} MiB"))
}
