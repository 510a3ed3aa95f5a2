//! Where an outlet's matches go, and how they are spelt there.

use std::time::Duration;

use reqwest::Client;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use url::Url;
use wayside_model::suggest::quote;

use super::{OutletSettings, Secrets};
use crate::app::App;
use crate::brokers::{Message, Publisher};
use crate::outbound::{self, Failure, attempt, glance};
use crate::sha256;
use crate::store::StoredMatch;
use crate::times::now;

/// They frame a request, or say where it goes.
const OWN_HEADERS: &str = "connection content-encoding content-length content-type expect host \
    keep-alive te trailer transfer-encoding upgrade webhook-id webhook-signature webhook-timestamp";
const MOST_HEADER_BYTES: usize = 8192;

pub enum Receiver {
    Webhook(Box<Webhook>),
    Broker(Box<Publisher>),
}

pub struct Webhook {
    client: Client,
    url: Url,
    headers: HeaderMap,
    secrets: Secrets,
    timeout: Duration,
    takes_lists: bool,
}

/// `base` names the event base among all servers'. The content is hashed with the cursor, because
/// after a restore from a backup the same cursor stands for another match.
fn spell(base: &str, found: &StoredMatch) -> (String, String) {
    let envelope = found.envelope();
    let id = id_of(&format!("{base} {envelope}"));
    let body = format!("{{\"id\":\"{id}\",{}", &envelope[1..]);
    (id, body)
}

fn id_of(text: &str) -> String {
    format!("msg_{}", &sha256(text.as_bytes())[..32])
}

fn headers(settings: &OutletSettings) -> Result<HeaderMap, String> {
    let bytes: usize = settings.headers.iter().map(|(name, value)| name.len() + value.len()).sum();
    if bytes > MOST_HEADER_BYTES {
        return Err(format!("`headers` may have up to {MOST_HEADER_BYTES} bytes"));
    }
    let mut headers = HeaderMap::new();
    for (text, value) in &settings.headers {
        let name = HeaderName::try_from(text).ok();
        let name = name.filter(|name| OWN_HEADERS.split(' ').all(|it| it != name.as_str()));
        let name = name.ok_or_else(|| format!("{} is no header that you can set", quote(text)))?;
        let odd = |_| format!("the value of the header {} has a control character", quote(text));
        headers.append(name, HeaderValue::try_from(value).map_err(odd)?);
    }
    Ok(headers)
}

impl Receiver {
    /// Fails if `user` may not send there. Connects nothing.
    pub fn open(
        app: &App,
        user: &str,
        settings: &OutletSettings,
        secrets: Option<&Secrets>,
    ) -> Result<Receiver, String> {
        match (settings.url.as_ref().zip(secrets), &settings.broker, &settings.topic) {
            (Some((url, secrets)), None, None) => Ok(Receiver::Webhook(Box::new(Webhook {
                url: outbound::check(app, url)?,
                headers: headers(settings)?,
                client: outbound::client(app)?,
                secrets: secrets.clone(),
                timeout: settings.timeout(),
                takes_lists: settings.batch.is_some(),
            }))),
            (None, Some(broker), Some(topic)) => {
                Ok(Receiver::Broker(Publisher::new(app, user, broker, topic)?.into()))
            }
            _ => Err("give either a `url`, or a `broker` and a `topic`".into()),
        }
    }

    /// Returns once all are acknowledged, or within a bounded time with why not.
    pub async fn send(&mut self, base: &str, matches: &[StoredMatch]) -> Result<(), Failure> {
        match self {
            Receiver::Webhook(webhook) => {
                webhook.post(matches.iter().map(|it| spell(base, it)).unzip()).await
            }
            Receiver::Broker(publisher) => {
                let messages = Vec::from_iter(matches.iter().map(|it| Message {
                    key: format!("{}/{}", it.stream, it.subscription),
                    body: spell(base, it).1,
                }));
                Ok(publisher.publish(&messages).await?)
            }
        }
    }
}

impl Webhook {
    async fn post(&self, (ids, bodies): (Vec<String>, Vec<String>)) -> Result<(), Failure> {
        let (mut id, mut body) = (ids.concat(), bodies.join(","));
        if self.takes_lists {
            (id, body) = (id_of(&id), format!("{{\"matches\":[{body}]}}"));
        }
        let mut request = self.client.post(self.url.clone()).headers(self.headers.clone());
        for (name, value) in self.secrets.headers(&id, now(), &body)? {
            request = request.header(name, value);
        }
        let request = request.header(CONTENT_TYPE, "application/json").timeout(self.timeout);
        glance(attempt(request.body(body)).await.map_err(|it| self.censored(it))?).await;
        Ok(())
    }

    /// A receiver may repeat the credential that it refuses, with or without its `Bearer`.
    fn censored(&self, mut failure: Failure) -> Failure {
        for value in self.headers.values().map(|it| String::from_utf8_lossy(it.as_bytes())) {
            for word in value.split_whitespace().filter(|it| it.len() > 3) {
                failure.said = failure.said.replace(word, "***");
            }
        }
        failure
    }
}
