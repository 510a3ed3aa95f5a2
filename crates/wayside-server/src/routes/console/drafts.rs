//! What the compiler makes of rules: its remarks on a draft, and the places that they declare.

use axum::Json;
use axum::body::Body;
use axum::extract::Path;
use serde::Serialize;
use utoipa::ToSchema;
use wayside_lang::atlas::Drawing;
use wayside_lang::diagnostic::{Advice, Diagnostic, Span};
use wayside_runtime::live::{Compiled, Subscription};

use crate::refusal::{Answer, Refusal};
use crate::routes::caller::Caller;
use crate::store::{Role, Version};
use crate::subscriptions::{compile_for, doubts};

const MOST_DIAGNOSTICS: usize = 100;
const MOST_POINTS: usize = 100_000;

/// Bytes of the text.
#[derive(Serialize, ToSchema)]
pub struct TextSpan {
    start: usize,
    end: usize,
}

#[derive(Serialize, ToSchema)]
pub struct DraftDiagnostic {
    is_error: bool,
    message: String,
    line: usize,
    column: usize,
    span: TextSpan,
    advice: Vec<DraftAdvice>,
}

#[derive(Serialize, ToSchema)]
pub struct DraftAdvice {
    text: String,
    /// With `replacement`, an edit that follows the advice.
    #[serde(skip_serializing_if = "Option::is_none")]
    span: Option<TextSpan>,
    #[serde(skip_serializing_if = "Option::is_none")]
    replacement: Option<String>,
}

/// `zones`, `grid` and `left_out`, as `docs/console.md` describes them.
#[derive(Serialize, ToSchema)]
#[schema(value_type = Object)]
pub struct RulesMap(Drawing);

#[derive(Serialize, ToSchema)]
pub struct Checked {
    compiles: bool,
    /// The first 100, with errors first.
    diagnostics: Vec<DraftDiagnostic>,
    /// The names of those that are not hidden.
    rules: Vec<String>,
    /// Null unless it compiles.
    map: Option<RulesMap>,
}

fn map(compiled: &Compiled) -> RulesMap {
    RulesMap(compiled.program().atlas.drawing(MOST_POINTS))
}

fn diagnostics(all: &[Diagnostic], source: &str) -> Vec<DraftDiagnostic> {
    let span = |Span { start, end }| TextSpan { start, end };
    let advice = |Advice { text, edit }: &Advice| {
        let (at, replacement) = edit.clone().unzip();
        DraftAdvice { text: text.clone(), span: at.map(span), replacement }
    };
    let spell = |it: &Diagnostic| {
        let ((line, column), message) = (it.position(source), it.message.clone());
        let (span, advice) = (span(it.span), it.advice.iter().map(advice).collect());
        DraftDiagnostic { is_error: it.is_error, message, line, column, span, advice }
    };
    let mut ordered = Vec::from_iter(all);
    ordered.sort_by_key(|it| !it.is_error);
    ordered.into_iter().take(MOST_DIAGNOSTICS).map(spell).collect()
}

/// Compiles draft rules for a stream, and stores nothing; needs `subscribe`
#[utoipa::path(post, path = "/v1/streams/{stream}/check",
    request_body(content = String, content_type = "text/plain"),
    responses((status = 200, description = "Whether or not they compile", body = Checked)),
)]
pub async fn check(caller: Caller, Path(name): Path<String>, body: Body) -> Answer<Json<Checked>> {
    let stream = caller.stream(&name, Role::Subscribe)?;
    let source = caller.rules_text(body).await?;
    // One at a time, as for any other compiling of the caller's.
    let check = caller.change(move |Caller { app, user, .. }| {
        let uploads = app.store.uploads(user.number)?;
        let uploads = uploads.into_iter().map(|it| (it.name, it.file)).collect();
        let draft = Subscription { number: 0, version: 0, source: source.clone(), uploads };
        let compiled = draft.compile(&app.folder.uploads(), stream.form());
        let said = compiled.as_ref().map_or_else(Vec::clone, |it| doubts(it, &stream));
        let rules = compiled.iter().flat_map(|it| &it.program().rules).filter(|it| !it.is_hidden);
        Ok(Json(Checked {
            compiles: compiled.is_ok(),
            diagnostics: diagnostics(&said, &source),
            rules: rules.map(|it| it.name.clone()).collect(),
            map: compiled.as_ref().ok().map(map),
        }))
    });
    check.await
}

/// The zones, regions and raster of any version of the caller's subscription with this number
#[utoipa::path(get, path = "/v1/subscriptions/{number}/versions/{version}/map", responses(
    (status = 200, description = "From the uploads that it was put with", body = RulesMap),
))]
pub async fn version_map(
    caller: Caller,
    Path((number, version)): Path<(u64, u32)>,
) -> Answer<Json<RulesMap>> {
    let draw = caller.change(move |Caller { app, user, .. }| {
        let missing = || Refusal::missing("version", &format!("{number}/{version}"));
        let text = app.store.version(user.number, number, version)?;
        let Version { source, uploads, .. } = text.ok_or_else(missing)?;
        let form = app.stream(&app.store.stream_of(number)?).and_then(|it| it.form());
        let draft = Subscription { number, version, source, uploads };
        Ok(Json(map(&compile_for(app, user.number, draft, form)?)))
    });
    draw.await
}
