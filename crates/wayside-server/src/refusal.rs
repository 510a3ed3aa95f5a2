//! Why a request was not met, as the client is told.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;
use wayside_lang::diagnostic::Diagnostic;
use wayside_model::suggest::quote;
use wayside_runtime::RunError;

use crate::store::StoreError;

pub type Answer<T> = Result<T, Refusal>;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Refusal {
    #[serde(skip)]
    pub status: StatusCode,
    /// The cause, in words.
    pub error: String,
    /// For rules that do not compile.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    diagnostics: Vec<Remark>,
}

/// An error or a warning about rules.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Remark {
    is_error: bool,
    message: String,
    line: usize,
    column: usize,
    /// As `wayside check` prints it.
    text: String,
}

impl Remark {
    /// The first few, with errors first.
    pub fn list(diagnostics: &[Diagnostic], source: &str) -> Vec<Remark> {
        let mut ordered = Vec::from_iter(diagnostics);
        ordered.sort_by_key(|it| !it.is_error);
        let remark = |it: &Diagnostic| {
            let ((line, column), text) = (it.position(source), it.render(source, "rules", false));
            Remark { is_error: it.is_error, message: it.message.clone(), line, column, text }
        };
        ordered.into_iter().take(20).map(remark).collect()
    }
}

impl Refusal {
    pub fn new(status: StatusCode, error: impl Into<String>) -> Refusal {
        Refusal { status, error: error.into(), diagnostics: Vec::new() }
    }

    pub fn not_understood(error: impl Into<String>) -> Refusal {
        Refusal::new(StatusCode::BAD_REQUEST, error)
    }

    pub fn forbidden(error: impl Into<String>) -> Refusal {
        Refusal::new(StatusCode::FORBIDDEN, error)
    }

    pub fn conflict(error: impl Into<String>) -> Refusal {
        Refusal::new(StatusCode::CONFLICT, error)
    }

    /// Also for what is there but is not the caller's to see.
    pub fn missing(what: &str, name: &str) -> Refusal {
        Refusal::new(StatusCode::NOT_FOUND, format!("you have no {what} {}", quote(name)))
    }

    /// The same request may succeed later.
    pub fn unavailable(error: impl Into<String>) -> Refusal {
        Refusal::new(StatusCode::SERVICE_UNAVAILABLE, error)
    }

    /// A body is read from memory, so any failure is its own. Readers advise flags of `run`.
    pub fn of_body(error: RunError) -> Refusal {
        let error = error.to_string();
        let advice = "; here a flag is a setting of the stream, such as `columns` for `--column`";
        Refusal::not_understood(if error.contains("`--") { error + advice } else { error })
    }

    pub fn of_rules(diagnostics: &[Diagnostic], source: &str) -> Refusal {
        let diagnostics = Remark::list(diagnostics, source);
        let first = diagnostics.first().map(|it| format!(": line {}: {}", it.line, it.message));
        let error = format!("the rules do not compile{}", first.unwrap_or_default());
        Refusal { diagnostics, ..Refusal::not_understood(error) }
    }

    /// Refuses to let a user have `wanted` of what the limit called `name` counts.
    pub fn check_quota(name: &str, wanted: u64, limit: u64) -> Answer<()> {
        let error = format!("that would make {wanted}, and your limit `{name}` is {limit}");
        if wanted > limit {
            Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, error))
        } else {
            Ok(())
        }
    }
}

impl From<RunError> for Refusal {
    fn from(error: RunError) -> Refusal {
        match error.exit_status() {
            2 => Refusal::not_understood(error.to_string()),
            _ => Refusal::unavailable(error.to_string()),
        }
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Refusal {
        RunError::from(error).into()
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                Some((header::RETRY_AFTER, "1"))
            }
            _ => None,
        };
        if self.status.is_server_error() {
            tracing::warn!(cause = self.error, "a request failed");
        }
        let mut response = (self.status, Json(self)).into_response();
        response
            .headers_mut()
            .extend(advice.map(|(it, text)| (it, HeaderValue::from_static(text))));
        response
    }
}
