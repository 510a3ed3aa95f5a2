//! A stream of a few agents that wander, fall silent, jump and repeat themselves.

use wayside_model::event::Event;
use wayside_model::location::{Cell, Location};
use wayside_model::schema::{Measure, PlaceForm};
use wayside_model::time::{Duration, Stamp, Time};

use super::world::{COLUMNS, EDGE, World};

impl World {
    pub fn stream(&self) -> Vec<Event> {
        let dice = &self.dice;
        // Past 64 events, the engine's masks take several words.
        let count =
            if self.is_crowded || self.agents > 9 { dice.int(30..=160) } else { dice.int(10..=70) };
        let half_ticks =
            dice.pick(&[&[0, 0, 0, 2][..], &[0, 2, 2, 4], &[0, 1, 1, 2], &[2, 2, 2, 0]]);
        // Agents then come and go, so that they are forgotten and their state is reused.
        let has_turnover = self.agents > 4 && dice.percent(50);
        // Agents then report in rounds, each at one instant.
        let is_in_step = self.is_social && dice.percent(45);
        // The last of each round is late, and so sees all the others carried forward.
        let lateness = dice.pick(&[0, 0, 1, 2, 4]);
        let start = |_| {
            if self.is_social {
                [(); 2].map(|()| dice.int(1..=EDGE - 1) as f64).into()
            } else {
                (4.0, 4.0)
            }
        };
        let mut spots: Vec<(f64, f64)> = (0..self.agents).map(start).collect();
        let (mut events, mut time) = (Vec::<Event>::new(), self.first_time);
        for turn in 0..count as usize {
            let halves = match dice.below(100) {
                _ if is_in_step && turn % self.agents + 1 == self.agents => lateness,
                _ if is_in_step => 2 * i64::from(turn % self.agents == 0),
                // So that many agents are fresh at once.
                _ if self.is_social && self.agents > 4 && dice.percent(70) => 0,
                0..=3 => dice.int(6..=40),
                _ => dice.pick(half_ticks),
            };
            time = time + Duration(halves * self.tick.0 / 2);
            let now = events.partition_point(|event| event.stamp.end < time);
            if now < events.len() && dice.percent(10) {
                events.push(dice.pick(&events[now..]));
                continue;
            }
            let agent = match has_turnover {
                true => {
                    (events.len() / 6 + dice.below(2 + 2 * usize::from(self.is_social)))
                        % self.agents
                }
                false if is_in_step => turn % self.agents,
                false => dice.below(self.agents),
            };
            spots[agent] = self.wander(spots[agent]);
            events.push(self.event(agent, time, spots[agent]));
        }
        events
    }

    fn wander(&self, (east, north): (f64, f64)) -> (f64, f64) {
        let dice = &self.dice;
        let step = |from: f64| match dice.below(10) {
            0 => dice.int(0..=EDGE) as f64,
            1..=6 => (from.round() + dice.int(-2..=2) as f64).clamp(0.0, EDGE as f64),
            _ => from,
        };
        // A creep is too short for a new heading.
        if dice.percent(15) { (east + 0.125, north) } else { (step(east), step(north)) }
    }

    fn event(&self, agent: usize, end: Time, spot: (f64, f64)) -> Event {
        let (dice, schema) = (&self.dice, &self.schema);
        let ticks = if schema.intervals { dice.pick(&[0, 0, 1, 1, 2, 3, 12]) } else { 0 };
        let stamp = Stamp { start: end - Duration(ticks * self.tick.0), end };
        let kind = match dice.below(12) {
            _ if !schema.kinds => "",
            0 => dice.pick(&["", "CAR", "bicycle", "Bus", "PÉNICHE"]),
            _ => self.kind(agent),
        };
        let is_reported = |it: Measure| schema.reports[it as usize] && dice.percent(80);
        Event {
            kind: kind.into(),
            location: self.location(spot),
            measures: Measure::ALL.map(|it| is_reported(it).then(|| self.measure(it))),
            fields: COLUMNS.map(|name| (name.into(), self.field(name).into())).into(),
            ..Event::new(self.id(agent).into(), stamp)
        }
    }

    fn location(&self, (east, north): (f64, f64)) -> Location {
        let dice = &self.dice;
        match self.schema.place {
            PlaceForm::Nowhere => Location::Missing,
            _ if dice.percent(7) => Location::Missing,
            PlaceForm::Cells => {
                let (row, column) = (north as i32 / 2, east as i32 / 2);
                let near = |_| Cell {
                    row: row + dice.below(2) as i32,
                    column: column + dice.below(2) as i32,
                };
                Location::of_cells((0..dice.pick(&[1, 1, 2, 3])).map(near).collect())
            }
            _ if dice.percent(5) => Location::Point(self.point(east + 50.0, north - 500.0)),
            _ => Location::Point(self.point(east, north)),
        }
    }

    fn measure(&self, measure: Measure) -> f64 {
        match measure {
            Measure::Speed if self.is_social && self.dice.percent(30) => self.odd_speed,
            Measure::Heading if self.is_social && self.dice.percent(60) => {
                90.0 * self.dice.int(0..=3) as f64
            }
            Measure::Speed => 5.0 * self.small_number() as f64,
            Measure::Heading => 22.5 * self.dice.int(0..=15) as f64,
            Measure::Accel => self.dice.int(-2..=2) as f64,
            Measure::Length | Measure::Width => self.dice.pick(&[0.1, 2.0, 10.0]),
        }
    }

    fn field(&self, name: &str) -> String {
        match name {
            _ if self.dice.percent(12) => {
                self.dice.pick(&["", "", "n/a", "1.0", "0.1", "-0"]).into()
            }
            "load" => self.small_number().to_string(),
            "peer" => self.agent(),
            "route" => self.route(),
            "open" => self.dice.pick(&["true", "false", "TRUE"]).into(),
            _ => self.zone(),
        }
    }
}
