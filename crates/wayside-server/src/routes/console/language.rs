//! The ready rules, and the words of the language.

use axum::Json;
use serde::Serialize;
use utoipa::ToSchema;
use wayside_lang::library::{ENTRIES, Entry};
use wayside_lang::words::{Word, words};

use crate::routes::caller::Caller;

#[derive(Serialize, ToSchema)]
pub struct ReadyRule {
    name: &'static str,
    /// What it is listed under.
    heading: &'static str,
    summary: &'static str,
    text: &'static str,
}

#[derive(Serialize, ToSchema)]
pub struct Library {
    rules: Vec<ReadyRule>,
}

#[derive(Serialize, ToSchema)]
pub struct Words {
    /// Each has its `word`, its `kind`, and for most functions a `usage`.
    #[schema(value_type = Vec<Object>)]
    words: Vec<Word>,
}

/// Lists the ready rules that `use` brings in
#[utoipa::path(get, path = "/v1/library", responses(
    (status = 200, description = "As `wayside library` orders them", body = Library),
))]
pub async fn list_library(_: Caller) -> Json<Library> {
    let ready = |it @ &Entry { name, heading, text }: &Entry| ReadyRule {
        name,
        heading,
        summary: it.summary(),
        text,
    };
    Json(Library { rules: ENTRIES.iter().map(ready).collect() })
}

/// Lists the words of the rule language, for completion
#[utoipa::path(get, path = "/v1/words", responses((status = 200, description = "By kind", body = Words)))]
pub async fn list_words(_: Caller) -> Json<Words> {
    Json(Words { words: words() })
}
