//! What an outlet's owner asks of it. Requests and the store spell this alike.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::store::Filter;
use crate::times::Period;

const GREATEST_BATCH: usize = 1000;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OutletSettings {
    /// Of a webhook.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// Sent with each request. Their values are never shown.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    /// For a request and its reply: 30 s by default, and at most 1 min.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    timeout: Option<Period>,
    /// Sends up to so many matches in a request, as `{"matches": [...]}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch: Option<usize>,
    /// Skips a match that gets 400, 413 or 422 so many times. By default none is skipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip_after: Option<u32>,
    /// One that the server's settings name, in place of a `url`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub broker: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream: Option<String>,
    /// A subscription's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    subscription: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<String>,
    /// The id of any of a match's subjects.
    #[serde(skip_serializing_if = "Option::is_none")]
    agent: Option<String>,
}

impl OutletSettings {
    /// All but the receiver, which is checked as it is opened.
    pub fn check(&self) -> Result<(), String> {
        let is_for_webhook = !self.headers.is_empty()
            || self.timeout.is_some()
            || self.batch.is_some()
            || self.skip_after.is_some();
        let mut filters = [&self.stream, &self.subscription, &self.rule, &self.agent].into_iter();
        let is_odd = |it: &String| !(1..=1024).contains(&it.len()) || it.contains('\0');
        Err(if self.broker.is_some() && is_for_webhook {
            "`headers`, `timeout`, `batch` and `skip_after` are only for a `url`".into()
        } else if self.batch.is_some_and(|it| !(1..=GREATEST_BATCH).contains(&it)) {
            format!("`batch` must be from 1 to {GREATEST_BATCH}")
        } else if self.timeout.is_some_and(|it| !(1..=60_000).contains(&it.0.0)) {
            "`timeout` must be from 1 ms to 1 min".into()
        } else if self.skip_after == Some(0) {
            "`skip_after` must be at least 1".into()
        } else if filters.any(|it| it.as_ref().is_some_and(is_odd)) {
            "a filter must be text of 1 to 1024 bytes".into()
        } else {
            return Ok(());
        })
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_millis(self.timeout.map_or(30_000, |it| it.0.0.unsigned_abs()))
    }

    pub fn filter(&self) -> Filter {
        let OutletSettings { stream, subscription, rule, agent, .. } = self.clone();
        Filter { stream, subscription, rule, agent, ..Filter::default() }
    }
}
