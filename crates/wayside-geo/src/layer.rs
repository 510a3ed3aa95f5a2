//! A set of zones with ids and properties. Its indexes are built when first used.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};
use serde::{Serialize, Serializer};
use wayside_model::Text;
use wayside_model::hash::{combine, hash_bytes};
use wayside_model::location::Point;

use crate::bounds::Bounds;
use crate::raster::Raster;
pub use crate::raster::{Hit, Hits};
use crate::shape::{Shape, widening_reaches};
use crate::space::Space;

#[derive(Clone, Debug)]
pub struct Zone {
    pub id: Text,
    pub shape: Arc<Shape>,
    /// By the layer's property names. Empty when missing.
    pub properties: Vec<Text>,
}

type Boxes = RTree<GeomWithData<Rectangle<[f64; 2]>, u32>>;

#[derive(Debug)]
pub struct Layer {
    pub zones: Vec<Zone>,
    pub property_names: Vec<String>,
    /// An agent that is in a zone stays in it up to this many metres away.
    pub margin: f64,
    pub space: Space,
    /// The same for layers with the same content.
    pub digest: u64,
    by_id: OnceLock<HashMap<Text, u32>>,
    raster: OnceLock<Raster>,
    boxes: OnceLock<Boxes>,
}

/// A net names a layer by its content.
impl Serialize for Layer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.digest.serialize(serializer)
    }
}

impl Layer {
    pub fn new(zones: Vec<Zone>, property_names: Vec<String>, margin: f64, space: Space) -> Layer {
        let text = |text: &str| hash_bytes(text.as_bytes());
        let names = property_names.iter().map(|name| text(name)).fold(margin.to_bits(), combine);
        let digest = zones.iter().fold(names, |digest, zone| {
            let texts = zone.properties.iter().chain([&zone.id]).map(|it| text(it));
            texts.fold(combine(digest, zone.shape.digest()), combine)
        });
        let (by_id, raster, boxes) = Default::default();
        Layer { zones, property_names, margin, space, digest, by_id, raster, boxes }
    }

    /// A layer of zones that have no ids or properties.
    pub fn of_shapes(shapes: impl IntoIterator<Item = Arc<Shape>>, space: Space) -> Layer {
        let zone = |shape| Zone { id: Text::default(), shape, properties: Vec::new() };
        Layer::new(shapes.into_iter().map(zone).collect(), Vec::new(), 0.0, space)
    }

    #[inline]
    pub fn shape(&self, zone: u32) -> &Shape {
        &self.zones[zone as usize].shape
    }

    pub fn find(&self, id: &str) -> Option<u32> {
        let index =
            || self.zones.iter().zip(0..).map(|(zone, index)| (zone.id.clone(), index)).collect();
        self.by_id.get_or_init(index).get(id).copied()
    }

    /// The zones that each of `rows` is in, sorted as the rows are and then by zone.
    pub fn holding<'a>(&self, points: &[Point], rows: &[u32], hits: &'a mut Hits) -> &'a [Hit] {
        let build = || Raster::new(self.zones.iter().map(|zone| &*zone.shape));
        let contains = |zone, point| self.shape(zone).contains(point);
        self.raster.get_or_init(build).look_up((points, rows), contains, hits)
    }

    /// Appends every zone within `metres` of the straight step, and perhaps others, perhaps twice.
    pub fn near_step(&self, from: Point, to: Point, metres: f64, found: &mut impl Extend<u32>) {
        let boxes = self.boxes.get_or_init(|| {
            let parts = self.zones.iter().zip(0..).flat_map(|(zone, index)| {
                zone.shape.parts.iter().map(move |part| {
                    let Bounds { low, high } = part.bounds.grown(zone.shape.buffer, self.space);
                    GeomWithData::new(
                        Rectangle::from_corners([low.x, low.y], [high.x, high.y]),
                        index,
                    )
                })
            });
            RTree::bulk_load(parts.collect())
        });
        // A hair more, so that rounding cannot lose a zone at exactly that distance.
        let metres = metres.clamp(0.0, 1e300) * 1.000_001 + 1e-6;
        let window = Bounds::around(&[from, self.space.beside(from, to)]).grown(metres, self.space);
        for &turn in self.space.turns() {
            let Bounds { low, high } = window.shifted(turn);
            let envelope = AABB::from_corners([low.x, low.y], [high.x, high.y]);
            found.extend(boxes.locate_in_envelope_intersecting(envelope).map(|part| part.data));
        }
    }

    /// The zone nearest `point`, the first of equals, and its distance in metres.
    pub fn nearest(&self, point: Point) -> Option<(u32, f64)> {
        let mut near = Vec::new();
        widening_reaches().find_map(|reach| {
            self.near_step(point, point, reach, &mut near);
            near.sort_unstable();
            near.dedup();
            let measured =
                near.iter().filter_map(|&zone| Some((zone, self.shape(zone).distance(point)?)));
            measured.filter(|(_, metres)| *metres <= reach).min_by(|a, b| a.1.total_cmp(&b.1))
        })
    }
}
