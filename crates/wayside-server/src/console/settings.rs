//! The table `[console]` of the settings.

use serde::Deserialize;
use url::Url;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConsoleSettings {
    pub(super) tiles: Option<Tiles>,
    /// The credit that the tiles' licence asks for, as plain text.
    pub(super) attribution: String,
}

/// Where browsers fetch map tiles.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Tiles {
    pub template: String,
    /// As a Content-Security-Policy names it.
    pub origin: String,
}

impl TryFrom<String> for Tiles {
    type Error = &'static str;

    fn try_from(template: String) -> Result<Tiles, &'static str> {
        let wrong = "`tiles` must be like `https://tiles.example/{z}/{x}/{y}.png`, with no user \
            name, and with no other braces but `{s}.` before the host, `{-y}` and `{r}`";
        let has_subdomains = template.contains("://{s}.");
        let plain =
            template.replacen("://{s}.", "://", 1).replace("{-y}", "{y}").replace("{r}", "");
        let places = ["{z}", "{x}", "{y}"];
        let rest = places.iter().fold(plain.clone(), |rest, it| rest.replace(it, "0"));
        let url = Url::parse(&plain).map_err(|_| wrong)?;
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "-.".contains(it);
        let is_sound = places.iter().all(|it| plain.contains(it))
            && !rest.contains(['{', '}'])
            && matches!(url.scheme(), "http" | "https")
            && url.authority().chars().all(|it| is_plain(it) || it == ':');
        let wildcard = if has_subdomains { "*." } else { "" };
        let origin = format!("{}://{wildcard}{}", url.scheme(), url.authority());
        is_sound.then_some(Tiles { template, origin }).ok_or(wrong)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_name_one_origin() {
        let origin = |text: &str| Tiles::try_from(text.to_string()).ok().map(|it| it.origin);
        assert_eq!(origin("http://t.example:81/{z}/{x}/{-y}?k=1").unwrap(), "http://t.example:81");
        assert_eq!(origin("https://{s}.t.example/{z}/{x}/{y}{r}").unwrap(), "https://*.t.example");
        for wrong in [
            "t.example/{z}/{x}/{y}",
            "ftp://t.example/{z}/{x}/{y}",
            "https://t.example/{z}/{x}",
            "https://t.example/{z}/{x}/{y}?k={key}",
            "https://me:secret@t.example/{z}/{x}/{y}",
            "https://t.example;script-src/{z}/{x}/{y}",
            "https://{z}.t.example/{x}/{y}",
        ] {
            assert_eq!(origin(wrong), None, "{wrong}");
        }
    }
}
