//! Signs webhooks as the Standard Webhooks specification has it, with HMAC-SHA256.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;
use wayside_model::time::{Duration, Time};

const PREFIX: &str = "whsec_";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Secrets {
    pub current: String,
    /// The one before, and until when it signs too, so that a receiver has time to change over.
    previous: Option<(String, i64)>,
}

impl Secrets {
    pub fn new(old: Option<&Secrets>, now: Time) -> Result<Secrets, String> {
        let mut key = [0; 32];
        getrandom::fill(&mut key).map_err(|why| format!("cannot make a secret: {why}"))?;
        let previous = old.map(|it| (it.current.clone(), now.0 + Duration::DAY.0));
        Ok(Secrets { current: format!("{PREFIX}{}", STANDARD.encode(key)), previous })
    }

    pub fn headers(
        &self,
        id: &str,
        now: Time,
        body: &str,
    ) -> Result<[(&'static str, String); 3], String> {
        let timestamp = (now.0 / 1000).to_string();
        let sign = |secret: &String| {
            let key = STANDARD.decode(secret.strip_prefix(PREFIX)?).ok()?;
            let mut mac = Hmac::<Sha256>::new_from_slice(&key).ok()?;
            [id, ".", &timestamp, ".", body].iter().for_each(|it| mac.update(it.as_bytes()));
            Some(format!("v1,{}", STANDARD.encode(mac.finalize().into_bytes())))
        };
        let previous = self.previous.iter().filter(|it| now.0 < it.1).map(|it| &it.0);
        let signatures: Option<Vec<_>> =
            [&self.current].into_iter().chain(previous).map(sign).collect();
        let signatures = signatures.ok_or("the stored secret is damaged; make a new one")?;
        Ok([
            ("webhook-id", id.into()),
            ("webhook-timestamp", timestamp),
            ("webhook-signature", signatures.join(" ")),
        ])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The example that the specification's libraries are tested with.
    #[test]
    fn the_published_example_is_signed_alike_and_for_a_day_after_its_secret_is_replaced() {
        let old =
            Secrets { current: "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw".into(), previous: None };
        let (now, expected) =
            (1_614_265_330_999, "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=");
        let signed = |secrets: Secrets| {
            let (id, body) = ("msg_p5jXN8AQM9LWM0D4loKWxJek", r#"{"test": 2432232314}"#);
            secrets.headers(id, Time(now), body).unwrap()[2].1.clone()
        };
        assert_eq!(signed(old.clone()), expected);
        let replaced = |ago: i64| signed(Secrets::new(Some(&old), Time(now - ago)).unwrap());
        assert_eq!(replaced(Duration::DAY.0 - 1).split(' ').nth(1), Some(expected));
        assert_eq!(replaced(Duration::DAY.0).split(' ').nth(1), None);
    }
}
