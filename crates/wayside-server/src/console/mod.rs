//! The web console's files, which `web/` builds.
//!
//! They hold no data, so they need no token. The page's policy lets it run only its own script, and
//! reach only this server and that of the tiles.

mod settings;

use std::sync::{Arc, LazyLock};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use url::form_urlencoded::byte_serialize;

pub use self::settings::ConsoleSettings;
use crate::accounts::new_token;
use crate::app::App;
use crate::refusal::Answer;
use crate::sha256;

struct Asset {
    content_type: &'static str,
    content: &'static [u8],
    tag: String,
}

macro_rules! asset {
    ($path:literal, $content_type:literal) => {{
        static ASSET: LazyLock<Asset> = LazyLock::new(|| {
            let content = include_bytes!($path);
            Asset { content_type: $content_type, content, tag: format!("\"{}\"", sha256(content)) }
        });
        get(async |headers: HeaderMap| ASSET.reply(&headers))
    }};
}

pub fn files() -> axum::Router<Arc<App>> {
    axum::Router::new()
        .route("/", get(page))
        .route("/console.js", asset!("bundle/console.js", "text/javascript; charset=utf-8"))
        .route("/console.css", asset!("bundle/console.css", "text/css; charset=utf-8"))
        .route("/console.svg", asset!("icon.svg", "image/svg+xml"))
}

impl Asset {
    /// A browser asks each time whether it has changed, so an upgrade shows at once.
    fn reply(&self, request: &HeaderMap) -> Response {
        let headers = [
            (header::CONTENT_TYPE, self.content_type),
            (header::ETAG, &self.tag),
            (header::CACHE_CONTROL, "no-cache"),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        ];
        if request.get(header::IF_NONE_MATCH).is_some_and(|it| *it == self.tag) {
            return (StatusCode::NOT_MODIFIED, headers).into_response();
        }
        (headers, self.content).into_response()
    }
}

async fn page(State(app): State<Arc<App>>) -> Answer<Response> {
    let ConsoleSettings { tiles, attribution } = &app.settings.console;
    // The editor adds a style sheet of its own. Only a hash has just the letters that a nonce may.
    let nonce = sha256(new_token()?.as_bytes());
    let (template, origin) = tiles.as_ref().map_or(("", ""), |it| (&it.template, &it.origin));
    let policy = format!(
        "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-{nonce}'; \
        connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
        img-src 'self' data: blob: {origin}"
    );
    let encoded = |text: &str| String::from_iter(byte_serialize(text.as_bytes()));
    let html = include_str!("index.html")
        .replace("{nonce}", &nonce)
        .replace("{tiles}", &encoded(template))
        .replace("{attribution}", &encoded(attribution));
    let headers = [
        (header::CONTENT_SECURITY_POLICY, policy.trim_end()),
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "strict-origin"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    Ok((headers, Html(html)).into_response())
}
