//! The forms for fleets and timetables.

use wayside_model::time::TimeForm;

use super::patterns::Draft;
use super::values::{Owner, Reading, Sort};
use super::world::World;

impl World {
    pub fn headcount(&self, zones: &[&str]) -> Reading {
        let dice = &self.dice;
        let place = match dice.below(3) {
            0 | 1 if !zones.is_empty() => dice.pick(zones).into(),
            0 if self.has_cells() => format!("C{}", dice.below(self.regions)),
            _ if self.has_shapes() => self.area(zones),
            _ => self.cells(),
        };
        Reading::new(place, Sort::Plain).inside("count")
    }

    /// Of the event at hand.
    pub fn fleet_reading(&self, lead: &Owner, zones: &[&str]) -> Option<Reading> {
        let dice = &self.dice;
        let since =
            |instant: String| Reading::new(format!("(time.end - {instant})"), Sort::Duration);
        match dice.below(4) {
            2 | 3 if self.has_points() || self.has_cells() => Some(self.headcount(zones)),
            0 if self.has_points() => Some(since(format!("passed({})", self.area(zones)))),
            1 if self.schema.time != TimeForm::Seconds => {
                let times = ["\"23:59:58\"", "24:00:03", "2:30", "T[route].due"];
                let time = dice.pick(&times[..3 + usize::from(lead.reads_input)]);
                Some(since(format!("clock({time})")))
            }
            _ => None,
        }
    }
}

impl Draft<'_> {
    /// Of a whole match.
    pub fn fleet_value(&self) -> Option<Reading> {
        let (world, dice) = (self.world, &self.world.dice);
        match dice.below(3) {
            0 if self.kept.iter().any(|it| it.is_episode) => {
                Some(Reading::new("ended()", Sort::Ending))
            }
            _ if !world.has_points() => None,
            1 if self.kept.iter().any(|it| it.is_run) => {
                Some(Reading::new("strayed()", Sort::Length))
            }
            2 if !self.labels.is_empty() => {
                Some(Reading::new(dice.pick(&self.labels).name, Sort::Length).inside("distance"))
            }
            _ => None,
        }
    }
}
