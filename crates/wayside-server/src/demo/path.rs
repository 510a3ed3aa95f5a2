//! The town's geometry, in metres east and north of its middle.

use std::ops::{Add, Mul, Sub};

use wayside_geo::space::Space;
use wayside_model::location::Point;
use wayside_model::schema::PlaceForm;

/// The origin of the example rules' grid. It is in the open sea, so that the town covers no real one.
const CORNER: Point = Point { x: -30.0, y: 40.0 };
const CORNER_SPOT: Spot = Spot(-500.0, 400.0);

#[derive(Clone, Copy, PartialEq)]
pub struct Spot(pub f64, pub f64);

impl Add for Spot {
    type Output = Spot;

    fn add(self, other: Spot) -> Spot {
        Spot(self.0 + other.0, self.1 + other.1)
    }
}

impl Sub for Spot {
    type Output = Spot;

    fn sub(self, other: Spot) -> Spot {
        self + other * -1.0
    }
}

impl Mul<f64> for Spot {
    type Output = Spot;

    fn mul(self, factor: f64) -> Spot {
        Spot(self.0 * factor, self.1 * factor)
    }
}

impl Spot {
    pub fn distance(self, other: Spot) -> f64 {
        (self.0 - other.0).hypot(self.1 - other.1)
    }

    /// Longitude and latitude, to a centimetre.
    pub fn degrees(self) -> [f64; 2] {
        let (east, north) = Space::of(PlaceForm::Degrees).scale_at(CORNER.y);
        let offset = self - CORNER_SPOT;
        [CORNER.x + offset.0 / east, CORNER.y + offset.1 / north].map(|it| (it * 1e7).round() / 1e7)
    }
}

/// A spot, and a direction of length 1.
#[derive(Clone, Copy)]
pub struct Pose {
    pub spot: Spot,
    pub facing: Spot,
}

impl Pose {
    pub fn beside(self, ahead: f64, left: f64) -> Spot {
        self.spot + self.facing * ahead + Spot(-self.facing.1, self.facing.0) * left
    }

    /// In degrees, clockwise from north.
    pub fn heading(self) -> f64 {
        self.facing.0.atan2(self.facing.1).to_degrees().rem_euclid(360.0)
    }

    pub fn rectangle(self, length: f64, width: f64) -> [Spot; 4] {
        [(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)]
            .map(|(ahead, left)| self.beside(ahead * length, left * width))
    }
}

/// A line of at least two spots.
pub struct Path {
    pub spots: Vec<Spot>,
    /// From the first spot to each.
    marks: Vec<f64>,
}

impl Path {
    pub fn new(spots: Vec<Spot>) -> Path {
        let mut marks = vec![0.0];
        for (index, pair) in spots.windows(2).enumerate() {
            marks.push(marks[index] + pair[0].distance(pair[1]));
        }
        Path { spots, marks }
    }

    /// Smooth, by cutting the corners of the line through `guides` again and again.
    pub fn curve(guides: &[Spot]) -> Path {
        let mut spots = guides.to_vec();
        for _ in 0..4 {
            let cut = |it: &[Spot]| [it[0] * 0.75 + it[1] * 0.25, it[0] * 0.25 + it[1] * 0.75];
            let inner = spots.windows(2).flat_map(cut);
            spots = [guides[0]].into_iter().chain(inner).chain(guides.last().copied()).collect();
        }
        Path::new(spots)
    }

    /// Leaves one pose and arrives at the other, with no kink at either.
    pub fn between(from: Pose, to: Pose) -> Path {
        let pull = from.spot.distance(to.spot) * 0.35;
        Path::curve(&[from.spot, from.beside(pull, 0.0), to.beside(-pull, 0.0), to.spot])
    }

    pub fn length(&self) -> f64 {
        self.marks[self.marks.len() - 1]
    }

    fn spot(&self, along: f64) -> Spot {
        let end = self.marks.partition_point(|it| *it < along).clamp(1, self.marks.len() - 1);
        let share = (along - self.marks[end - 1]) / (self.marks[end] - self.marks[end - 1]);
        self.spots[end - 1] * (1.0 - share) + self.spots[end] * share
    }

    /// Beyond either end, the path goes straight on.
    pub fn pose(&self, along: f64) -> Pose {
        let (behind, ahead) = (self.spot(along - 1.0), self.spot(along + 1.0));
        Pose { spot: self.spot(along), facing: (ahead - behind) * (1.0 / ahead.distance(behind)) }
    }

    /// Evenly from one mark to another, both included, and at most `step` apart.
    pub fn poses(&self, from: f64, to: f64, step: f64) -> impl Iterator<Item = Pose> {
        let steps = ((to - from).abs() / step).ceil().max(1.0);
        (0..=steps as u32).map(move |it| self.pose(from + (to - from) * f64::from(it) / steps))
    }

    pub fn every(&self, step: f64) -> impl Iterator<Item = Pose> {
        self.poses(0.0, self.length(), step)
    }

    /// One over the radius of its tightest bend.
    pub fn curvature(&self) -> f64 {
        let turn = |it: u32| {
            let along = f64::from(it);
            self.pose(along - 3.0).facing.distance(self.pose(along + 3.0).facing) / 6.0
        };
        (0..self.length() as u32).map(turn).fold(0.0, f64::max)
    }

    /// The outline of a band along it, counterclockwise.
    pub fn band(&self, from: f64, to: f64, width: impl Fn(Spot) -> f64) -> Vec<Spot> {
        let side = |from, to, sign: f64| {
            let poses = self.poses(from, to, 12.0);
            Vec::from_iter(poses.map(|it| it.beside(0.0, sign * width(it.spot) / 2.0)))
        };
        [side(from, to, -1.0), side(to, from, 1.0)].concat()
    }
}
