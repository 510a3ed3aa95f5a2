//! The routes that an editor and a map need.

mod drafts;
mod language;
mod neighbours;
mod overview;

use utoipa_axum::routes;

pub fn routes() -> super::Routes {
    super::Routes::new()
        .routes(routes!(drafts::check))
        .routes(routes!(drafts::version_map))
        .routes(routes!(language::list_library))
        .routes(routes!(language::list_words))
        .routes(routes!(neighbours::neighbours))
        .routes(routes!(overview::counts))
        .routes(routes!(overview::latest_matches))
        .routes(routes!(super::uploads::get_upload))
}
