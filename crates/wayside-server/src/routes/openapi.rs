//! What the descriptions of all routes have in common.

use serde_json::{Value, json};
use utoipa::OpenApi;

use crate::refusal::Refusal;

#[derive(OpenApi)]
#[openapi(
    info(title = "Wayside", description = "Finds events in streams of moving vehicles"),
    components(schemas(Refusal))
)]
struct Base;

pub fn base() -> utoipa::openapi::OpenApi {
    Base::openapi()
}

/// Adds the token, the names in paths, and the form of refusals.
pub fn completed(described: &utoipa::openapi::OpenApi) -> Value {
    let mut document = json!(described);
    document["components"]["securitySchemes"] =
        json!({"token": {"type": "http", "scheme": "bearer"}});
    let refusal = json!({
        "description": "Why the request was not met",
        "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Refusal"}}},
    });
    for (path, item) in document["paths"].as_object_mut().into_iter().flatten() {
        for operation in item.as_object_mut().into_iter().flat_map(|it| it.values_mut()) {
            operation["security"] =
                if path == "/healthz" { json!([]) } else { json!([{"token": []}]) };
            operation["responses"]["default"] = refusal.clone();
        }
        let names = path.split('/').filter_map(|it| it.strip_prefix('{')?.strip_suffix('}'));
        let parameter = |name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}});
        item["parameters"] = names.map(parameter).collect();
    }
    document
}
