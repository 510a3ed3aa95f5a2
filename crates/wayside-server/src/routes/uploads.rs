//! The caller's zones and tables.

use axum::Json;
use axum::body::Body;
use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use serde::Serialize;
use utoipa::ToSchema;
use wayside_runtime::RunError;

use super::caller::Caller;
use super::{check_name, put_status};
use crate::refusal::{Answer, Refusal};
use crate::sha256;
use crate::store::{Role, Upload};

#[derive(Serialize, ToSchema)]
pub struct Uploads {
    uploads: Vec<Upload>,
}

fn sweep(Caller { app, user, .. }: &Caller) -> Answer<()> {
    app.folder.sweep_uploads(Some(user.number), &app.store.needed_files(Some(user.number))?);
    Ok(())
}

/// Lists the caller's uploads
#[utoipa::path(get, path = "/v1/uploads", responses((status = 200, description = "By name", body = Uploads)))]
pub async fn list_uploads(caller: Caller) -> Answer<Json<Uploads>> {
    caller.run(|it| Ok(Json(Uploads { uploads: it.app.store.uploads(it.user.number)? }))).await
}

/// Gives an upload's content
#[utoipa::path(get, path = "/v1/uploads/{name}", responses(
    (status = 200, description = "As it was put", body = String, content_type = "application/octet-stream"),
))]
pub async fn get_upload(caller: Caller, Path(name): Path<String>) -> Answer<impl IntoResponse> {
    // Under the lock on changes, so that its file is not swept away meanwhile.
    let read = caller.change(move |Caller { app, user, .. }| {
        let upload = app.store.uploads(user.number)?.into_iter().find(|it| it.name == name);
        let file = upload.ok_or_else(|| Refusal::missing("upload", &name))?.file;
        Ok(std::fs::read(app.folder.uploads().join(file))
            .map_err(RunError::io("read an upload"))?)
    });
    Ok(([(header::X_CONTENT_TYPE_OPTIONS, "nosniff")], read.await?))
}

/// Stores a file of zones, a table or a zip archive under a name that rules can write; needs `subscribe`
///
/// A subscription keeps the content that it was put with, until it is put again.
#[utoipa::path(put, path = "/v1/uploads/{name}",
    request_body(content = String, content_type = "*/*"),
    responses(
        (status = 201, description = "Stored", body = Upload),
        (status = 200, description = "Replaced", body = Upload),
    ),
)]
pub async fn put_upload(
    caller: Caller,
    Path(name): Path<String>,
    body: Body,
) -> Answer<(StatusCode, Json<Upload>)> {
    caller.need(Role::Subscribe)?;
    let content = caller.bytes(body).await?;
    check_name(&name)?;
    if content.is_empty() {
        return Err(Refusal::not_understood("the body is empty"));
    }
    let put = caller.change(move |caller| {
        let (app, owner, limits) = (&caller.app, caller.user.number, &caller.account.limits);
        let (old, others): (Vec<_>, Vec<_>) =
            app.store.uploads(owner)?.into_iter().partition(|it| it.name == name);
        let (bytes, other_bytes) = (content.len() as u64, others.iter().map(|it| it.bytes));
        Refusal::check_quota("uploads", others.len() as u64 + 1, limits.uploads)?;
        Refusal::check_quota(
            "upload_bytes",
            other_bytes.sum::<u64>() + bytes,
            limits.upload_bytes,
        )?;
        let sha256 = sha256(&content);
        let file = app.folder.write_upload(owner, &sha256, &content)?;
        let upload = Upload { name, file, sha256, bytes };
        app.store.put_upload(owner, &upload)?;
        if !old.is_empty() {
            sweep(caller)?;
        }
        Ok((put_status(old.is_empty()), Json(upload)))
    });
    put.await
}

/// Removes an upload's name; subscriptions that use it go on
#[utoipa::path(delete, path = "/v1/uploads/{name}", responses((status = 204, description = "Removed")))]
pub async fn delete_upload(caller: Caller, Path(name): Path<String>) -> Answer<StatusCode> {
    let delete = caller.change(move |caller| {
        let was_there = caller.app.store.remove_upload(caller.user.number, &name)?;
        if was_there { sweep(caller) } else { Err(Refusal::missing("upload", &name)) }
    });
    delete.await.map(|()| StatusCode::NO_CONTENT)
}
