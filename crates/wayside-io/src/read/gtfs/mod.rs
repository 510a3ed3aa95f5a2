//! Static GTFS, as zones and as a timetable.

use std::path::Path;

use wayside_geo::geometry::Features;

use super::table::Table;
use crate::ReadError;

/// `None` unless `path` is a feed, or a file of one that is more than a plain table.
pub fn zones(_: &Path) -> Result<Option<Features>, ReadError> {
    Ok(None)
}

/// `None` unless `path` is a feed, or a file of one that is more than a plain table.
pub fn table(_: &Path) -> Result<Option<Table>, ReadError> {
    Ok(None)
}
