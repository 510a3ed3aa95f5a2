//! Fetches a backup from a running server.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use reqwest::Response;
use url::Url;
use wayside_model::suggest::printable;
use wayside_runtime::RunError;

use crate::outbound::{builder, fault};

const LONGEST_PAUSE: Duration = Duration::from_secs(300);
const LONGEST: Duration = Duration::from_secs(7 * 86_400);

/// `ca_file` has authorities to trust beside the system's.
pub fn download_backup(
    server: &str,
    token: &str,
    ca_file: Option<&Path>,
    output: &Path,
) -> Result<(), RunError> {
    let url = Url::parse(&format!("{}/v1/backup", server.trim_end_matches('/'))).ok();
    let url = url.filter(|it| ["http", "https"].contains(&it.scheme())).ok_or_else(|| {
        RunError::NotUnderstood("`--server` takes a URL such as http://127.0.0.1:7878".into())
    })?;
    let client = builder(ca_file).map_err(RunError::NotUnderstood)?;
    let client = client.read_timeout(LONGEST_PAUSE).timeout(LONGEST);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(RunError::io("start threads"))?;
    super::save(output, |file| {
        let fetched = runtime.block_on(async {
            let request = client.build().map_err(fault)?.get(url).bearer_auth(token);
            receive(request.send().await.map_err(fault)?, file).await
        });
        fetched.map_err(|why| RunError::io("back up")(std::io::Error::other(why)))
    })
}

async fn receive(mut response: Response, mut file: &File) -> Result<(), String> {
    let status = response.status();
    if !status.is_success() {
        let start = response.chunk().await.ok().flatten().unwrap_or_default();
        let refusal: serde_json::Value = serde_json::from_slice(&start).unwrap_or_default();
        let cause = refusal["error"].as_str().map(|it| format!(": {}", printable(it)));
        return Err(format!("the server answers {status}{}", cause.unwrap_or_default()));
    }
    let broken = |why| format!("it broke off, and the server's log may say why: {}", fault(why));
    while let Some(piece) = response.chunk().await.map_err(broken)? {
        file.write_all(&piece).map_err(|why| why.to_string())?;
    }
    Ok(())
}
