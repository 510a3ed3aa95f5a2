//! Static GTFS, as zones and as a timetable.
//!
//! A feed is a folder or a zip archive. `calls` puts each trip's stop times in order, `timetable`
//! makes columns of that, and `shapes` makes lines. A file's own columns are never changed.

mod calls;
mod folder;
mod shapes;
mod timetable;

use std::io::Read;
use std::path::Path;

use wayside_geo::geometry::{Feature, Features};
use wayside_model::sheet::Sheet;

use self::folder::{Folder, STOP_TIMES, STOPS, TRIPS, within};
use super::archive::{exists, open_file};
use super::encoding::open_text;
use super::packing::unpack;
use super::table::read_sheet;
use super::zones::read_zones;
use crate::ReadError;

/// `None` unless `path` is a feed, or a table of the points of shapes.
pub fn zones(path: &Path) -> Result<Option<Features>, ReadError> {
    if exists(&path.join(STOPS)) {
        let mut stops = read_zones(&path.join(STOPS)).map_err(within(path, STOPS))?;
        stops.features.retain(is_served);
        return Ok(Some(stops));
    }
    if !head(path).is_some_and(|head| head.contains(shapes::SEQUENCE)) {
        return Ok(None);
    }
    // The name may be that of a property, in a file that is no table.
    match read_sheet(path) {
        Ok(points) if points.column(shapes::SEQUENCE).is_some() => {
            shapes::lines(path, &points, Folder::around(path, "shapes.txt")).map(Some)
        }
        _ => Ok(None),
    }
}

/// Stations, entrances and the nodes of paths are in the same file, but no vehicle calls there.
fn is_served(stop: &Feature) -> bool {
    let kind = stop.properties.iter().find(|(name, _)| name.eq_ignore_ascii_case("location_type"));
    kind.is_none_or(|(_, kind)| matches!(kind.as_str(), "" | "0" | "0.0"))
}

/// The start of a file's text, in lower case. `None` for a pipe, which can be read only once.
fn head(path: &Path) -> Option<String> {
    let (file, _) = exists(path).then(|| open_file(path).ok())??;
    let (text, _) = open_text("", unpack("", file).ok()?.0, None).ok()?;
    let mut head = Vec::new();
    text.take(1 << 14).read_to_end(&mut head).ok()?;
    Some(String::from_utf8_lossy(&head).to_lowercase())
}

/// Any table. Stop times, and the trips of a feed, gain what rules need.
pub fn table(path: &Path) -> Result<Sheet, ReadError> {
    let refuse = |message| ReadError::not_understood(&path.display().to_string(), message);
    if exists(&path.join(STOP_TIMES)) {
        let feed = Folder::new(path);
        let times = read_sheet(&path.join(STOP_TIMES)).map_err(within(path, STOP_TIMES))?;
        return timetable::of_feed(times, &feed).map_err(refuse);
    }
    let sheet = read_sheet(path)?;
    if let Some(feed) = Folder::around(path, STOP_TIMES) {
        timetable::of_feed(sheet, &feed).map_err(refuse)
    } else if let Some(feed) = Folder::around(path, TRIPS) {
        timetable::trips(sheet, &feed).map_err(refuse)
    } else if calls::are_stop_times(&sheet) {
        Ok(timetable::of_lone_file(sheet))
    } else {
        Ok(sheet)
    }
}
