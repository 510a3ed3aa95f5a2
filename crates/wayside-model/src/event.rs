//! One report of one agent, by itself. In bulk, events travel as a [`crate::batch::Batch`].

use serde::{Deserialize, Serialize};

use crate::Text;
use crate::hash::{combine, hash_bytes};
use crate::location::Location;
use crate::time::Stamp;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub id: Text,
    /// Empty when missing.
    pub kind: Text,
    pub stamp: Stamp,
    pub location: Location,
    /// By [`crate::schema::Measure`], in base units.
    pub measures: [Option<f64>; 5],
    /// Names are in lower case.
    pub fields: Vec<(Text, Text)>,
}

impl Event {
    pub fn new(id: Text, stamp: Stamp) -> Event {
        let (kind, location) = (Text::default(), Location::Missing);
        Event { id, kind, stamp, location, measures: [None; 5], fields: Vec::new() }
    }

    /// Empty when missing.
    pub fn field(&self, name: &str) -> &str {
        self.fields.iter().find(|(it, _)| it == name).map_or("", |(_, value)| value)
    }

    /// The same for events that repeat each other exactly, whatever the order of their fields.
    pub fn digest(&self) -> u64 {
        let text = |text: &Text| hash_bytes(text.as_bytes());
        let place = match &self.location {
            Location::Missing => 0,
            Location::Point(point) => combine(point.x.to_bits(), point.y.to_bits()),
            Location::Cells(cells) => {
                cells.iter().flat_map(|cell| [cell.row as u64, cell.column as u64]).fold(1, combine)
            }
        };
        let fields = self.fields.iter().map(|(name, value)| combine(text(name), text(value)));
        [text(&self.kind), self.stamp.start.0 as u64, self.stamp.end.0 as u64, place]
            .into_iter()
            .chain(self.measures.map(|measure| measure.map_or(u64::MAX, f64::to_bits)))
            .chain([fields.fold(0, u64::wrapping_add)])
            .fold(text(&self.id), combine)
    }
}
