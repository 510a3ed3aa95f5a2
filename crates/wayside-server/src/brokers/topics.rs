//! The topics that a user's matches may go to.
//!
//! Invariant: a pattern allows no topic to two users.

use wayside_model::suggest::quote;

use super::Protocol;

const LONGEST_IN_MQTT: usize = 1024;
const LONGEST_IN_KAFKA: usize = 249;

/// What stands around `{user}`.
pub struct OutletTopics {
    before: String,
    after: String,
    /// It ended with `*`, so anything may follow.
    is_open: bool,
}

impl OutletTopics {
    pub fn parse(protocol: Protocol, pattern: &str) -> Result<OutletTopics, String> {
        let closed = pattern.strip_suffix('*');
        let parts = closed.unwrap_or(pattern).split_once("{user}");
        let Some((before, after)) = parts.filter(|it| !it.1.contains("{user}")) else {
            return Err("`outlet_topics` must have `{user}` once".into());
        };
        if before.contains('*') || after.contains('*') {
            return Err("in `outlet_topics`, `*` can only come last".into());
        }
        if closed.is_some() && !after.starts_with(|it: char| !it.is_alphanumeric()) {
            return Err("in `outlet_topics`, a mark such as `/` or `.` must follow `{user}`".into());
        }
        let example = check_topic(protocol, &format!("{before}user{after}"));
        example
            .map_err(|why| format!("in `outlet_topics`, where `*` stands for any rest: {why}"))?;
        Ok(OutletTopics { before: before.into(), after: after.into(), is_open: closed.is_some() })
    }

    pub fn allow(&self, user: &str, topic: &str) -> Result<(), String> {
        let OutletTopics { before, after, is_open } = self;
        // Under `{user}.*`, the topics of `a.b` would also be those of `a`.
        if let Some(mark) = after.chars().next().filter(|&it| *is_open && user.contains(it)) {
            return Err(format!("a user whose name has `{mark}` has no topics on this broker"));
        }
        let own = format!("{before}{user}{after}");
        match is_open {
            true if topic.starts_with(&own) => Ok(()),
            true => Err(format!("your topics on this broker begin with `{own}`")),
            false if topic == own => Ok(()),
            false => Err(format!("your topic on this broker is `{own}`")),
        }
    }
}

/// For the name of one topic, which has no wildcards.
pub fn check_topic(protocol: Protocol, topic: &str) -> Result<(), String> {
    let (longest, is_allowed, allowed): (_, fn(char) -> bool, _) = match protocol {
        Protocol::Kafka => (
            LONGEST_IN_KAFKA,
            |it| it.is_ascii_alphanumeric() || "._-".contains(it),
            "of ASCII letters, digits and `._-`",
        ),
        Protocol::Mqtt3 | Protocol::Mqtt5 => (
            LONGEST_IN_MQTT,
            |it| !it.is_control() && !"+#".contains(it),
            "with no `+`, `#` or control character",
        ),
    };
    if (1..=longest).contains(&topic.len()) && topic.chars().all(is_allowed) {
        return Ok(());
    }
    Err(format!("{} is not a topic: use up to {longest} bytes {allowed}", quote(topic)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every text of up to `length` of these.
    fn texts(length: usize) -> Vec<String> {
        let shorter = if length == 0 { Vec::new() } else { texts(length - 1) };
        let longer = shorter.iter().flat_map(|it| ['a', '.', '-'].map(|end| format!("{it}{end}")));
        longer.chain([String::new()]).collect()
    }

    #[test]
    fn no_topic_is_allowed_to_two_users() {
        for pattern in ["{user}", "a{user}a", "{user}.*", "a.{user}.a*", "{user}..*", "{user}-.*"] {
            let topics = OutletTopics::parse(Protocol::Kafka, pattern).unwrap();
            let users = texts(3);
            let owners = |topic: &String| {
                users.iter().filter(|it| !it.is_empty() && topics.allow(it, topic).is_ok()).count()
            };
            assert_eq!(texts(7).iter().map(owners).max(), Some(1), "{pattern}");
        }
    }

    #[test]
    fn a_pattern_that_could_not_keep_users_apart_is_refused() {
        for pattern in ["all", "{user}*", "{user}x*", "*/{user}", "{user}/{user}", "{user}/#"] {
            assert!(OutletTopics::parse(Protocol::Mqtt5, pattern).is_err(), "{pattern}");
        }
    }
}
