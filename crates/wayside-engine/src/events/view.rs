//! The partners that pass one filter, on a grid, and those of them near the lead at hand.
//!
//! Members are placed where they reported. A search adds a halo for how far any of them may have
//! been carried since, which is nothing when all have reported at this instant.

use wayside_geo::crowd::{Crowd, Reach, Shortlist};
use wayside_geo::encounter::{Body, Encounter, FARTHEST_CARRY, LONGEST_CARRY};
use wayside_geo::space::Space;
use wayside_model::time::{Duration, Time};
use wayside_model::vectors::LOOKAHEAD;

use super::watch::Sighting;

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
    pub speed: f64,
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
    /// With the halo, as of the last instant at which it was needed.
    reach: Option<Reach>,
    /// Once the lead at hand has looked.
    pub near: Vec<Neighbour>,
    pub has_looked: bool,
    /// That of the lead at hand, if it has been made already.
    pub shortlist: Option<Shortlist>,
}

impl View {
    pub fn new(plan: &ViewPlan, space: Space) -> View {
        View {
            crowd: Crowd::new(space, tile_side(plan.reach)),
            updates_since_survey: 0,
            surveyed_at: Time::MIN,
            carried: 0.0,
            fastest: 0.0,
            reach: None,
            near: Vec::new(),
            has_looked: false,
            shortlist: None,
        }
    }

    /// Moves the agents with these numbers to where they were sighted, or out of the view.
    #[inline(never)]
    pub fn update(
        &mut self,
        (numbers, sightings): (&[u32], &[Sighting]),
        passes: impl Fn(usize) -> bool,
        fresh_for: impl Fn(Duration) -> Duration,
    ) {
        // Most agents report at the same intervals as the one before.
        let (mut interval, mut fresh, mut fastest) =
            (Duration::FOREVER, fresh_for(Duration::FOREVER), 0.0);
        for (index, (&number, &Sighting { at, silence, pose })) in
            numbers.iter().zip(sightings).enumerate()
        {
            if let Some(&later) = numbers.get(index + LOOKAHEAD) {
                self.crowd.prefetch(later);
            }
            if pose.point.known().is_none() || !passes(index) {
                self.crowd.remove(number);
                continue;
            }
            if silence != interval {
                (interval, fresh) = (silence, fresh_for(silence));
            }
            let speed = pose.body().carry_speed().abs();
            fastest = if speed > fastest { speed } else { fastest };
            self.crowd.place(number, pose.point, Tag { speed, at, fresh_until: at + fresh });
        }
        self.fastest = self.fastest.max(fastest);
        self.updates_since_survey += numbers.len();
    }

    /// Must come whenever its members or the time change.
    pub fn forget_reach(&mut self) {
        self.reach = None;
    }

    /// Drops the stale, and measures the halo anew. The updates since the last one pay for it.
    #[inline(never)]
    fn survey(&mut self, now: Time) {
        let (mut carried, mut fastest) = (0.0_f64, 0.0);
        self.crowd.retain(
            #[inline(always)]
            |tag| {
                if tag.at < now && now <= tag.fresh_until {
                    carried = carried.max(tag.speed * (now - tag.at).min(LONGEST_CARRY).seconds());
                }
                if tag.speed > fastest {
                    fastest = tag.speed;
                }
                now <= tag.fresh_until
            },
        );
        (self.updates_since_survey, self.surveyed_at, self.carried, self.fastest) =
            (0, now, carried, fastest);
    }

    /// How far to search. Also makes the crowd ready for that.
    #[inline]
    pub fn reach(&mut self, plan: &ViewPlan, now: Time) -> Reach {
        self.reach.unwrap_or_else(|| {
            let metres = plan.reach + self.halo(now);
            *self.reach.insert(self.crowd.reach(metres))
        })
    }

    #[inline(never)]
    fn halo(&mut self, now: Time) -> f64 {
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
        other: impl Fn(u32) -> Option<&'a Body>,
    ) {
        self.has_looked = true;
        self.near.clear();
        if self.crowd.is_empty() || lead.point.known().is_none() {
            return;
        }
        let reach = self.reach(plan, now);
        let list = self.shortlist.unwrap_or_else(|| self.crowd.shortlist(lead.point, reach));
        self.crowd.for_each_near((lead.point, reach), list, |number, tag| {
            let Some(other) = other(number).filter(|_| now <= tag.fresh_until) else { return };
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
