//! Requests to addresses that users choose.

#[derive(Default, serde::Deserialize)]
pub struct OutboundSettings {}
