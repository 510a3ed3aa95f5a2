//! The HTML around a report's data. Its policy lets only our own script and styles run, and lets
//! nothing be fetched.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use sha2::{Digest, Sha256};
use wayside_runtime::RunError;

use crate::destination::Destination;

const SCRIPT: &str = include_str!("report.js");
const STYLES: &str = include_str!("report.css");

/// The same JSON with no `<`, which could end the element that holds it.
pub fn inert(json: &[u8]) -> Vec<u8> {
    Vec::from_iter(json.split(|&byte| byte == b'<')).join(&b"\\u003c"[..])
}

/// `lines` are inert already.
pub fn write(facts: &Value, lines: &[u8], destination: &mut Destination) -> Result<(), RunError> {
    let [script, styles] = [SCRIPT, STYLES].map(|it| BASE64_STANDARD.encode(Sha256::digest(it)));
    let head = format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'sha256-{script}'; style-src 'sha256-{styles}'; img-src data:; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Wayside report</title>
<link rel="icon" href="data:,">
<style>{STYLES}</style>
<body>
<noscript>This report needs JavaScript.</noscript>
<script type="application/json" id="facts">"#
    );
    let parts: [&[u8]; 7] = [
        head.as_bytes(),
        &inert(facts.to_string().as_bytes()),
        b"</script>\n<script type=\"application/jsonl\" id=\"matches\">\n",
        lines,
        b"</script>\n<script>",
        SCRIPT.as_bytes(),
        b"</script>\n",
    ];
    parts.into_iter().try_for_each(|part| destination.write(part))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_browser_reads_the_bundle_as_it_was_hashed() {
        for (text, end) in [(SCRIPT, "</script"), (STYLES, "</style")] {
            let text = text.to_ascii_lowercase();
            assert!([end, "<!--", "\r", "\0"].iter().all(|it| !text.contains(it)));
        }
    }
}
