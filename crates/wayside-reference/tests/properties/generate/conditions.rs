//! The condition of one step: tests of values, time and place, and the ties of its zones.

use wayside_geo::cells::PlaceRelation;
use wayside_model::time::{Duration, TimeForm, TimeRelation};

use super::values::{Owner, Reading, Sort};
use super::world::World;

/// What one step's condition can name.
#[derive(Clone, Copy)]
pub struct Sight<'a> {
    pub lead: &'a Owner,
    pub zones: &'a [&'a str],
    pub partners: &'a [Owner],
    pub labels: &'a [Owner],
}

/// A form of test that all the steps of a rule share.
#[derive(Clone, Copy, PartialEq)]
pub enum Habit {
    InRegion,
    Moves,
    Cells,
    FastInRegion,
    Fast,
    Light,
    Id,
    Kind,
    Route,
    LoadIs,
    /// Mostly true, so that long patterns match too.
    Lenient,
    /// Always true.
    Echo,
}

impl Habit {
    /// The engine indexes these once enough steps have them.
    pub const INDEXED: [Habit; 10] = {
        use Habit::{Cells, Fast, FastInRegion, Id, InRegion, Kind, Light, LoadIs, Moves, Route};
        [InRegion, Moves, Cells, FastInRegion, Fast, Light, Id, Kind, Route, LoadIs]
    };
}

impl World {
    pub fn condition(&self, sight: Sight, habit: Option<Habit>) -> String {
        let dice = &self.dice;
        let mut terms: Vec<_> =
            (0..sight.zones.len()).map(|index| self.tie(sight, index, 1)).collect();
        terms.extend((0..sight.partners.len()).flat_map(|index| self.partner_terms(sight, index)));
        terms.extend(habit.and_then(|habit| self.habitual(sight, habit)));
        let more = match habit {
            Some(Habit::Echo) => &[0][..],
            Some(Habit::Lenient) if sight.labels.is_empty() || !sight.partners.is_empty() => &[0],
            None if terms.is_empty() => &[0, 1, 1, 1, 1, 1, 2],
            _ => &[0, 0, 1],
        };
        terms.extend((0..dice.pick(more)).map(|_| self.term(sight, 2)));
        dice.shuffle(&mut terms);
        terms.join(dice.pick(&[" and ", " and ", "; "]))
    }

    fn habitual(&self, sight: Sight, habit: Habit) -> Option<String> {
        let dice = &self.dice;
        let region = dice.below(self.regions);
        let speed = sight.lead.attributes.iter().find(|it| it.text == "speed");
        let fast = || {
            let bound = self.constant(speed?.sort);
            Some(format!("speed {} {bound}", dice.pick(&[">", ">="])))
        };
        Some(match habit {
            Habit::Echo => return None,
            Habit::FastInRegion if self.has_points() => format!("in R{region} and {}", fast()?),
            Habit::InRegion if self.has_points() => format!("in R{region}"),
            Habit::Moves if self.has_points() => {
                let motion = dice.pick(&["enters", "enters", "exits", "exits", "crosses"]);
                format!("{motion} {}", self.area(sight.zones))
            }
            Habit::InRegion | Habit::Moves | Habit::Cells if self.has_cells() => {
                format!("loc {} C{region}", dice.pick(&["in", "in", "op"]))
            }
            Habit::Fast | Habit::FastInRegion => fast()?,
            Habit::Id => format!("id = {}", self.constant(Sort::Agent)),
            _ if !sight.lead.reads_input => return None,
            Habit::Route => format!("route = {}", self.constant(Sort::Route)),
            Habit::Kind if self.schema.kinds => self.test(&Reading::new("kind", Sort::Kind)),
            Habit::LoadIs => format!("load = {}", self.small_number()),
            Habit::Lenient if !sight.zones.is_empty() || !sight.partners.is_empty() => return None,
            Habit::Lenient => dice.pick(&["load > 0", "load < 2", "open", "route = \"r0\""]).into(),
            _ => format!("load {} {}", dice.pick(&["<", "<="]), self.small_number()),
        })
    }

    fn probe(&self) -> &'static str {
        self.dice.pick(&["in", "in", "enters", "enters", "exits", "exits", "crosses"])
    }

    /// Ties the zone at `index`, perhaps by way of those before it.
    fn tie(&self, sight: Sight, index: usize, depth: usize) -> String {
        let (dice, zone) = (&self.dice, sight.zones[index]);
        let labels: Vec<_> = sight.labels.iter().filter(|it| it.reads_input).collect();
        match dice.below(16) {
            0 | 1 if depth > 0 => {
                format!("({})", dice.join(2..=2, " or ", || self.tie(sight, index, depth - 1)))
            }
            2 if sight.lead.reads_input => {
                format!("{zone}.id = {}", dice.pick(&["stop", "prev(stop)", "T[route].home"]))
            }
            3 => format!("\"{}\" = {zone}.id", self.zone()),
            4 | 5 if index > 0 => format!("{zone}.id = {}.next", sight.zones[0]),
            12 | 13 if sight.partners.first().is_some_and(|it| it.reads_input && it.is_named()) => {
                format!("{zone}.id = {}.stop", sight.partners[0].name)
            }
            6 if !labels.is_empty() => format!("{zone}.id = {}.stop", dice.pick(&labels).name),
            _ if !self.has_points() => format!("in {zone}"),
            7 | 8 => {
                let bound = match dice.below(4) {
                    0 => format!("10 * {zone}.limit m"),
                    1 if sight.lead.reads_input => "10 * load m".into(),
                    2 => "close".into(),
                    _ => self.constant(Sort::Length),
                };
                let measure =
                    if sight.lead.reads_input && dice.percent(40) { "ahead" } else { "distance" };
                format!("{measure}({zone}) {} {bound}", dice.pick(&["<", "<="]))
            }
            14 if sight.lead.reads_input => format!("touches {zone}"),
            9..=11 => format!("in {zone}"),
            _ => format!("{} {zone}", self.probe()),
        }
    }

    fn term(&self, sight: Sight, depth: usize) -> String {
        let dice = &self.dice;
        let inner = || self.term(sight, depth - 1);
        let reads_input = sight.lead.reads_input;
        match dice.below(20) {
            0 | 1 if depth > 0 => format!("({} or {})", inner(), inner()),
            2 if depth > 0 => format!("not ({})", inner()),
            3 if depth > 0 => format!("({} and {} or {})", inner(), inner(), inner()),
            17 if reads_input && self.has_points() => format!("touches {}", self.area(sight.zones)),
            18 if self.has_points() || self.has_cells() => self.test(&self.headcount(sight.zones)),
            4 => format!("time {} {}", dice.pick(&TimeRelation::NAMED).0, self.periods()),
            5..=8 if self.has_points() || self.has_cells() => self.place_test(sight.zones),
            9 if reads_input => {
                dice.pick(&["open", "not open", "is_busy", "load > prev(load)"]).into()
            }
            10 | 11 if reads_input && !sight.zones.is_empty() => {
                let zone = dice.pick(sight.zones);
                dice.pick(&[format!("load >= {zone}.limit"), format!("route = {zone}.route")])
            }
            15 | 16 if self.has_points() && !sight.labels.is_empty() => self
                .test(&Reading::new(dice.pick(sight.labels).name, Sort::Length).inside("distance")),
            10..=16 if !sight.labels.is_empty() => {
                let (label, mine) = (dice.pick(sight.labels), dice.pick(&sight.lead.attributes));
                match label.attributes.iter().any(|it| it.text == mine.text) {
                    true => self.compared(&mine, &mine.of(&label.name)),
                    false => self.test(&dice.pick(&label.attributes).of(&label.name)),
                }
            }
            _ => self.test(&self.reading(sight.lead, sight.zones)),
        }
    }

    pub fn compared(&self, a: &Reading, b: &Reading) -> String {
        format!("{} {} {}", a.text, self.comparator(a.sort), b.text)
    }

    pub fn place_test(&self, zones: &[&str]) -> String {
        let dice = &self.dice;
        if dice.percent(5) {
            return format!("loc is {}missing", dice.pick(&["", "not "]));
        }
        if self.has_points() && (!self.has_grid || dice.percent(70)) {
            let test = format!("{} {}", self.probe(), self.area(zones));
            return if zones.is_empty() && dice.percent(15) {
                format!("prev({test})")
            } else {
                test
            };
        }
        let object = match dice.below(4) {
            0 if self.has_shapes() => self.area(zones),
            1 => self.cells(),
            _ => format!("C{}", dice.below(self.regions)),
        };
        format!("loc {} {object}", self.place_relation())
    }

    pub fn place_relation(&self) -> &'static str {
        let likely = if self.dice.percent(60) { 3 } else { PlaceRelation::NAMED.len() };
        self.dice.pick(&PlaceRelation::NAMED[..likely]).0
    }

    pub fn periods(&self) -> String {
        let dice = &self.dice;
        let written = |ticks: i64| {
            let seconds = (self.first_time + Duration(ticks * self.tick.0)).0 / 1000;
            let of_day = seconds.rem_euclid(86_400);
            match self.schema.time {
                TimeForm::Seconds => seconds.to_string(),
                _ => format!("{}:{:02}:{:02}", of_day / 3600, of_day / 60 % 60, of_day % 60),
            }
        };
        let period = || {
            let start = dice.int(0..=25);
            format!("({}, {})", written(start), written(start + dice.pick(&[0, 2, 10, 20])))
        };
        if dice.percent(70) { period() } else { format!("{{{}, {}}}", period(), period()) }
    }

    pub fn statement(&self, depth: usize) -> String {
        let dice = &self.dice;
        let has_speed = self.attributes(true).iter().any(|it| it.sort == Sort::Speed);
        match dice.below(if depth == 0 { 5 } else { 10 }) {
            0 => format!("VehicleID = {}", self.agent()),
            1 => format!("VehicleTime {} {}", dice.pick(&["DURING", "OVERLAP"]), self.periods()),
            2 if self.has_cells() => format!("VehicleLoc {} C0", dice.pick(&["IN", "OVERLAP"])),
            3 if has_speed => format!("VehicleV > {}", 18 * self.small_number()),
            2..=4 => format!("load {} {}", self.comparator(Sort::Load), self.small_number()),
            _ => {
                let operator = dice.pick(&[" + ", " + ", " || ", "; "]);
                format!("({})", dice.join(2..=3, operator, || self.statement(depth - 1)))
            }
        }
    }
}
