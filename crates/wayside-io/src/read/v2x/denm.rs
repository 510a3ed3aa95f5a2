//! ETSI's notification of a hazard.

use wayside_model::location::Point;

use super::clock::of_its_time;
use super::map::point_of_tree;
use super::tree::Tree;

/// In seconds, where a message does not say.
const USUAL_VALIDITY: i64 = 600;
const LAST_TIME: i64 = (1 << 42) - 1;

pub struct Hazard {
    /// Its updates keep it, whoever passes them on.
    pub id: String,
    pub point: Option<Point>,
    /// Milliseconds since 1970.
    pub updated: i64,
    pub expires: i64,
    pub is_cancelled: bool,
    /// Its name, code and further code.
    pub cause: Option<(String, String, i64)>,
}

pub fn of_tree(message: Tree) -> Result<Hazard, String> {
    let facts = message.at("management");
    let station = facts.at("actionId.originatingStationId").whole(0, u32::MAX.into())?;
    let time = |name| facts.at(name).whole(0, LAST_TIME).map(of_its_time);
    let validity = facts.at("validityDuration").whole_if_there(0, 86_400)?;
    // The alternatives have names such as `roadworks3`.
    let cause = message.at("situation.eventType.ccAndScc").chosen().and_then(|(cause, further)| {
        let (name, code) = cause.split_at(cause.trim_end_matches(char::is_numeric).len());
        Some((name.into(), code.into(), further.whole(0, 255).ok()?))
    });
    Ok(Hazard {
        id: format!("hazard:{station}/{}", facts.at("actionId.sequenceNumber").whole(0, 65_535)?),
        point: point_of_tree(facts.at("eventPosition"))?,
        updated: time("referenceTime")?,
        expires: time("detectionTime")? + validity.unwrap_or(USUAL_VALIDITY) * 1000,
        is_cancelled: facts.at("termination").is_there(),
        cause,
    })
}
