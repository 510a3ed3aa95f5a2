//! The partners that pass one filter, on a grid, and those of them near the lead at hand.
//!
//! Members are placed where they reported. A search adds a halo for how far any of them may have
//! been carried since, which is nothing when all have reported at this instant.

use wayside_geo::crowd::Crowd;
use wayside_geo::encounter::{Body, Encounter, FARTHEST_CARRY, LONGEST_CARRY};
use wayside_geo::space::Space;
use wayside_model::location::Point;
use wayside_model::time::{Duration, Time};

/// In metres. A short search covers at most four tiles, which are quick to find empty, and a long
/// one about nine, which fit it better. Smaller ones would only be more to visit with a halo.
fn tile_side(reach: f64) -> f64 {
    (2.1 * reach).min(reach.max(132.0)).max(64.0)
}

#[derive(Clone)]
pub struct ViewPlan {
    /// The watch's value that must be true of a member.
    pub filter: Option<usize>,
    pub fresh: Option<Duration>,
    pub reach: f64,
    pub wants_position: bool,
    pub wants_soonest: bool,
    /// A view with no filter, which several like this one search together unless they are small.
    pub common: Option<usize>,
}

#[derive(Clone, Copy)]
pub struct Neighbour {
    pub number: u32,
    pub distance: f64,
    /// These two and `soonest` are 0 unless the plan wants them.
    pub ahead: f64,
    pub aside: f64,
    /// Between the two headings.
    pub angle: f64,
    pub soonest: f64,
}

/// What a search needs of a member before it looks at its body.
#[derive(Clone, Copy, Default)]
pub struct Tag {
    pub id_hash: u64,
    pub id_length: u32,
    /// Rounded up.
    pub speed: f32,
    pub at: Time,
    pub fresh_until: Time,
}

pub struct View {
    pub crowd: Crowd<Tag>,
    updates_since_survey: usize,
    surveyed_at: Time,
    /// The farthest that any member had been carried then.
    carried: f64,
    fastest: f64,
    /// Once the lead at hand has looked.
    pub near: Vec<Neighbour>,
    pub has_looked: bool,
}

impl View {
    pub fn new(plan: &ViewPlan, space: Space) -> View {
        View {
            crowd: Crowd::new(space, tile_side(plan.reach)),
            updates_since_survey: 0,
            surveyed_at: Time::MIN,
            carried: 0.0,
            fastest: 0.0,
            near: Vec::new(),
            has_looked: false,
        }
    }

    #[inline]
    pub fn place(&mut self, number: u32, point: Point, tag: Tag) {
        if f64::from(tag.speed) > self.fastest {
            self.fastest = tag.speed.into();
        }
        self.crowd.place(number, point, tag);
        self.updates_since_survey += 1;
    }

    #[inline]
    pub fn remove(&mut self, number: u32) {
        self.crowd.remove(number);
        self.updates_since_survey += 1;
    }

    /// Drops the stale, and measures the halo anew. The updates since the last one pay for it.
    #[inline(never)]
    fn survey(&mut self, now: Time) {
        let (mut carried, mut fastest) = (0.0_f64, 0.0_f32);
        self.crowd.retain(|tag| {
            if tag.at < now && now <= tag.fresh_until {
                carried =
                    carried.max(f64::from(tag.speed) * (now - tag.at).min(LONGEST_CARRY).seconds());
            }
            if tag.speed > fastest {
                fastest = tag.speed;
            }
            now <= tag.fresh_until
        });
        (self.updates_since_survey, self.surveyed_at, self.carried, self.fastest) =
            (0, now, carried, fastest.into());
    }

    /// Also makes the crowd ready to be searched.
    #[inline]
    pub fn halo(&mut self, now: Time) -> f64 {
        if 2 * self.updates_since_survey > self.crowd.numbers() {
            self.survey(now);
        }
        self.crowd.settle();
        if now == self.surveyed_at && self.carried == 0.0 {
            return 0.0;
        }
        let since = (now - self.surveyed_at).min(LONGEST_CARRY).seconds();
        (self.carried + self.fastest * since)
            .min(self.fastest * LONGEST_CARRY.seconds())
            .min(FARTHEST_CARRY)
    }

    /// `other` gives the body of a member, unless that is the lead itself.
    #[inline]
    pub fn look<'a>(
        &mut self,
        plan: &ViewPlan,
        space: Space,
        now: Time,
        lead: &Body,
        other: impl Fn(u32, &Tag) -> Option<&'a Body>,
    ) {
        self.has_looked = true;
        self.near.clear();
        if self.crowd.is_empty() || lead.point.known().is_none() {
            return;
        }
        let reach = plan.reach + self.halo(now);
        self.crowd.for_each_near(lead.point, reach, |number, tag| {
            let Some(other) = other(number, tag).filter(|_| now <= tag.fresh_until) else { return };
            let Some(encounter) = Encounter::new(space, lead, other, now - tag.at) else { return };
            let distance = encounter.distance();
            if distance <= plan.reach {
                let (ahead, aside) =
                    if plan.wants_position { encounter.rough_position() } else { (0.0, 0.0) };
                let soonest = if plan.wants_soonest { encounter.soonest() } else { 0.0 };
                let angle = 180.0 - (180.0 - (lead.heading() - other.heading()).abs()).abs();
                self.near.push(Neighbour { number, distance, ahead, aside, angle, soonest });
            }
        });
    }
}
