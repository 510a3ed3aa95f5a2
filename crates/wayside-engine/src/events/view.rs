//! The partners that pass one filter, on a grid, and those of them near the lead at hand.
//!
//! Members are placed where they reported. A search adds a halo for how far any of them may have
//! been carried since, which is nothing when all have reported at this instant.

use wayside_geo::crowd::Crowd;
use wayside_geo::encounter::{Body, Encounter, FARTHEST_CARRY, LONGEST_CARRY};
use wayside_geo::space::Space;
use wayside_model::time::{Duration, Time};

/// In metres. Smaller tiles would only be more to visit once the halo is added.
const SMALLEST_TILE: f64 = 96.0;

pub struct ViewPlan {
    /// The watch's value that must be true of a member.
    pub filter: Option<usize>,
    pub fresh: Option<Duration>,
    pub reach: f64,
    pub wants_position: bool,
    pub wants_soonest: bool,
}

#[derive(Clone, Copy)]
pub struct Neighbour {
    pub number: u32,
    pub distance: f64,
    /// These three are 0 unless the plan wants them.
    pub ahead: f64,
    pub aside: f64,
    pub soonest: f64,
}

#[derive(Clone, Copy)]
struct Mover {
    at: Time,
    fresh_until: Time,
    speed: f64,
}

const GONE: Mover = Mover { at: Time::MIN, fresh_until: Time::MIN, speed: 0.0 };

pub struct View {
    crowd: Crowd,
    movers: Vec<Mover>,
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
            crowd: Crowd::new(space, plan.reach.max(SMALLEST_TILE)),
            movers: Vec::new(),
            updates_since_survey: 0,
            surveyed_at: Time::MIN,
            carried: 0.0,
            fastest: 0.0,
            near: Vec::new(),
            has_looked: false,
        }
    }

    #[inline]
    pub fn place(&mut self, number: u32, body: &Body, at: Time, fresh: Duration) {
        if self.movers.len() <= number as usize {
            self.movers.resize(number as usize + 1, GONE);
        }
        let speed = body.carry_speed().abs();
        self.movers[number as usize] = Mover { at, fresh_until: at + fresh, speed };
        self.fastest = self.fastest.max(speed);
        self.crowd.place(number, body.point);
        self.updates_since_survey += 1;
    }

    #[inline]
    pub fn remove(&mut self, number: u32) {
        self.movers.get_mut(number as usize).into_iter().for_each(|mover| *mover = GONE);
        self.crowd.remove(number);
        self.updates_since_survey += 1;
    }

    /// Drops the stale, and measures the halo anew. The updates since the last one pay for it.
    fn survey(&mut self, now: Time) {
        (self.updates_since_survey, self.surveyed_at, self.carried, self.fastest) =
            (0, now, 0.0, 0.0);
        for (mover, number) in self.movers.iter().zip(0..) {
            if mover.fresh_until < now {
                self.crowd.remove(number);
                continue;
            }
            self.fastest = self.fastest.max(mover.speed);
            if mover.at < now {
                self.carried =
                    self.carried.max(mover.speed * (now - mover.at).min(LONGEST_CARRY).seconds());
            }
        }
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
        if 2 * self.updates_since_survey > self.movers.len() {
            self.survey(now);
        }
        let since = (now - self.surveyed_at).min(LONGEST_CARRY).seconds();
        let halo = (self.carried + self.fastest * since)
            .min(self.fastest * LONGEST_CARRY.seconds())
            .min(FARTHEST_CARRY);
        self.crowd.for_each_near(lead.point, plan.reach + halo, |number| {
            let Some(other) = other(number) else { return };
            let Mover { at, fresh_until, .. } = self.movers[number as usize];
            let Some(encounter) =
                Encounter::new(space, lead, other, now - at).filter(|_| now <= fresh_until)
            else {
                return;
            };
            let distance = encounter.distance();
            if distance <= plan.reach {
                let (ahead, aside) =
                    if plan.wants_position { encounter.rough_position() } else { (0.0, 0.0) };
                let soonest = if plan.wants_soonest { encounter.soonest() } else { 0.0 };
                self.near.push(Neighbour { number, distance, ahead, aside, soonest });
            }
        });
    }
}
