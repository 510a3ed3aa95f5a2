//! Speed, heading and the other measures: as reported, or else derived or by default.

use wayside_model::schema::{Measure, usual_size};
use wayside_model::time::Duration;

use crate::track::Sighting;

/// The metres that an agent must move for a new heading.
const HEADING_STEP: f64 = 2.0;

pub fn measure(now: Sighting, measure: Measure) -> Option<f64> {
    now.event().measures[measure as usize].or_else(|| match measure {
        Measure::Speed | Measure::Accel | Measure::Heading if now.track[now.index].is_match => None,
        Measure::Speed => rate(now, |then| Some(now.space.distance(then.point()?, now.point()?))),
        Measure::Accel => rate(now, |then| Some(speed(now)? - speed(then)?)),
        Measure::Heading => heading(now),
        Measure::Length => Some(usual_size(&now.event().kind).0),
        Measure::Width => Some(usual_size(&now.event().kind).1),
    })
}

pub fn moved(now: Sighting) -> Option<f64> {
    Some(now.space.distance(now.linked_previous()?.point()?, now.point()?))
}

fn speed(now: Sighting) -> Option<f64> {
    measure(now, Measure::Speed)
}

/// The change for each second since the latest event of the series that is at least 1 s older.
fn rate(now: Sighting, change_since: impl Fn(Sighting) -> Option<f64>) -> Option<f64> {
    let then = now.ago(Duration::SECOND)?;
    Some(change_since(then)? / (now.time() - then.time()).seconds())
}

fn heading(now: Sighting) -> Option<f64> {
    now.point()?;
    let mut points: Vec<_> = now.series().filter_map(Sighting::point).collect();
    points.reverse();
    let (mut anchor, mut heading) = (*points.first()?, None);
    for point in points {
        if now.space.distance(anchor, point) >= HEADING_STEP {
            heading = Some(now.space.bearing(anchor, point));
            anchor = point;
        }
    }
    heading
}
