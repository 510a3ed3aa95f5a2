//! Whole rules: their variables, and the clauses around the pattern.

use std::collections::BTreeSet;

use wayside_model::time::Duration;

use super::conditions::Habit;
use super::patterns::Draft;
use super::values::{Owner, Reading, Sort};
use super::world::World;

/// A rule that later rules may read.
#[derive(Clone)]
struct Source {
    name: String,
    fields: Vec<Reading>,
}

impl World {
    pub fn rules(&self, prefix: &str) -> Vec<String> {
        let dice = &self.dice;
        let count = if self.is_crowded { dice.int(16..=36) } else { dice.int(2..=6) };
        let habits: Vec<_> = (0..dice.int(1..=2)).map(|_| dice.pick(&Habit::INDEXED)).collect();
        // Simple conditions leave the work to the patterns.
        let is_tangled = dice.percent(25);
        let mut sources = Vec::new();
        let rule = |index| {
            let name = format!("{prefix}{index}");
            if dice.percent(3) {
                return format!("rule {name} steim \"{}\"", self.statement(2));
            }
            let habit = match dice.below(10) {
                _ if self.is_crowded => dice.percent(95).then(|| dice.pick(&habits)),
                // A lone step matches often, and so gives later rules many partners.
                _ if self.is_social && index == 0 && dice.percent(50) => Some(Habit::Echo),
                _ if is_tangled || (self.is_social && dice.percent(70)) => Some(Habit::Lenient),
                0..=3 => Some(Habit::Lenient),
                4 => Some(Habit::Moves),
                _ => None,
            };
            let (text, fields) = self.rule(&sources, habit);
            sources.push(Source { name: name.clone(), fields });
            let is_hidden =
                index + 1 < count && dice.percent(if habit == Some(Habit::Echo) { 65 } else { 4 });
            format!("{}rule {name} {text}", if is_hidden { "hidden " } else { "" })
        };
        (0..count).map(rule).collect()
    }

    fn rule(&self, sources: &[Source], habit: Option<Habit>) -> (String, Vec<Reading>) {
        let dice = &self.dice;
        let settings = dice.maybe(15, || format!("set max_gap = {} ", self.ticks(&[1, 2, 4, 20])))
            + &dice.maybe(15, || format!("set forget = {} ", self.ticks(&[8, 9, 30])))
            + &self.partner_settings(if self.is_social { 8 } else { 0 });
        let is_echo = habit == Some(Habit::Echo);
        let partner_chance =
            if self.is_social && !is_echo { dice.pick(&[0, 60, 85, 100, 100]) } else { 0 };
        let source_chance = if self.is_crowded {
            10
        } else if self.is_social {
            35
        } else {
            50
        };
        let source = (!sources.is_empty() && dice.percent(source_chance)).then(|| {
            dice.pick(
                &sources[..if self.is_social && dice.percent(70) { 1 } else { sources.len() }],
            )
        });
        let lead_count =
            dice.pick(if partner_chance > 0 { &[2, 2, 2, 2, 3][..] } else { &[1, 1, 1, 2, 2, 3] });
        let (leads, mut variables): (Vec<_>, Vec<_>) =
            ["a", "b", "c"][..lead_count].iter().map(|it| self.lead(it, source.as_ref())).unzip();
        let may_have_zones =
            self.has_shapes() && !is_echo && (partner_chance == 0 || dice.percent(50));
        let zone_count = if may_have_zones { dice.pick(&[0, 0, 0, 1, 1, 2]) } else { 0 };
        let zones = ["z", "w"][..zone_count].to_vec();
        // `w` always has lines, for `bearing`.
        let layer = |zone| if zone == "w" { "Mixed" } else { dice.pick(&["Areas", "Mixed"]) };
        variables.extend(zones.iter().map(|&it| (it.to_string(), format!("{it}: {}", layer(it)))));

        let (used, kept, labels) = (BTreeSet::new(), Vec::new(), Vec::new());
        let mut draft =
            Draft { world: self, leads, zones, habit, partner_chance, used, kept, labels };
        let sizes: &[usize] = match partner_chance {
            _ if is_echo => &[1],
            _ if self.is_crowded => &[1, 1, 1, 2],
            0 => &[1, 1, 2, 2, 2, 3, 3, 4, 5],
            _ => &[1, 1, 1, 2, 2, 2, 3],
        };
        let pattern = draft.pattern(dice.pick(sizes));

        variables.retain(|(name, written)| draft.used.contains(name) && !written.is_empty());
        dice.shuffle(&mut variables);
        let variables: Vec<_> = variables.into_iter().map(|(_, written)| written).collect();
        let each = if variables.is_empty() { "" } else { "each " };
        let (clauses, fields) = draft.clauses();
        (format!("{settings}{each}{}\n  when {pattern}{clauses}", variables.join(", ")), fields)
    }

    /// With its name and how `each` declares it.
    fn lead(&self, name: &str, source: Option<&Source>) -> (Owner, (String, String)) {
        let dice = &self.dice;
        let source = source.filter(|_| dice.percent(if self.is_social { 50 } else { 75 }));
        let (name, written) = match (source, dice.below(if self.is_social { 20 } else { 12 })) {
            (Some(source), _) => (name, format!("{name}: {}", source.name)),
            (_, 0) if name != "c" => (if name == "a" { "First" } else { "Second" }, String::new()),
            (_, 1 | 2) if self.schema.kinds => {
                (name, format!("{name}: {}", dice.pick(&["car", "car | bus", "BUS"])))
            }
            _ => (name, name.into()),
        };
        let mut attributes = self.attributes(source.is_none());
        // Three times, so that they are read about as often as the built-in ones.
        attributes.extend((0..3).flat_map(|_| source).flat_map(|it| it.fields.clone()));
        let owner = Owner { name: name.into(), attributes, reads_input: source.is_none() };
        (owner, (name.into(), written))
    }
}

impl Draft<'_> {
    /// All that follows the pattern, and what a later rule can read.
    fn clauses(&self) -> (String, Vec<Reading>) {
        let (world, dice) = (self.world, &self.world.dice);
        let mut text = dice.maybe(if self.partner_chance > 0 { 12 } else { 20 }, || {
            format!("\n  where {}", self.filter())
        });
        let mut subjects: Vec<_> = self.subjects().into_iter().collect();
        if dice.percent(25) {
            subjects.retain(|_| dice.percent(50));
            let mut keys = subjects.clone();
            if keys.is_empty() || dice.percent(25) {
                keys.push(if dice.percent(25) { "1".into() } else { self.value().text });
            }
            let is_daily = world.tick == Duration::HOUR && dice.percent(50);
            let every = if is_daily { "1 d".into() } else { world.ticks(&[1, 2, 3, 5, 10, 20]) };
            text += &format!("\n  group by {} every {every}", keys.join(", "));
        }
        let (mut fields, mut emits) = (Vec::new(), Vec::new());
        for index in 0..dice.pick(&[0, 1, 2, 3]) {
            let Reading { text, sort } = self.value();
            // One name then has one type in every rule.
            let name = format!("{sort:?}{index}").to_lowercase();
            emits.push(format!("{name} = {text}"));
            fields.push(Reading::new(name, sort));
        }
        if !emits.is_empty() {
            text += &format!("\n  emit {}", emits.join(", "));
            text += &dice.maybe(15, || format!("\n  having {}", world.test(&dice.pick(&fields))));
        }
        let is_pair = self.has_one_pair(&subjects);
        text += &dice.maybe(if is_pair { 35 } else { 15 }, || {
            let per = match subjects.last() {
                _ if is_pair && dice.percent(60) => " per pair".into(),
                Some(subject) if subjects.len() > 1 && dice.percent(60) => {
                    format!(" per {subject}")
                }
                _ => String::new(),
            };
            let quiet = if dice.percent(40) { " quiet" } else { "" };
            format!("\n  cooldown {}{quiet}{per}", world.ticks(&[0, 1, 2, 5, 20]))
        });
        fields.extend(subjects.into_iter().map(|name| Reading::new(name, Sort::Agent)));
        (text, fields)
    }

    fn subjects(&self) -> BTreeSet<String> {
        let zones = self.kept.iter().flat_map(|step| &step.zones).map(|zone| zone.to_string());
        let agents = self.kept.iter().flat_map(|step| step.partners.iter().chain([&step.lead]));
        agents.map(|it| it.name.clone()).chain(zones).collect()
    }

    /// Whether every match has the same two agents, and they are of one source.
    fn has_one_pair(&self, subjects: &[String]) -> bool {
        matches!(&self.leads[..], [a, b] if a.reads_input == b.reads_input
            && subjects.contains(&a.name)
            && subjects.contains(&b.name)
            && self.kept.iter().all(|step| !step.partners.is_empty()))
    }

    fn owner(&self) -> Owner {
        let dice = &self.world.dice;
        let is_label = !self.labels.is_empty() && dice.percent(60);
        if is_label { dice.pick(&self.labels) } else { dice.pick(&self.kept).lead }
    }

    fn filter(&self) -> String {
        let (world, dice) = (self.world, &self.world.dice);
        let (first, second) = (self.owner(), self.owner());
        let attribute = dice.pick(&first.attributes);
        let is_shared = second.attributes.iter().any(|it| it.text == attribute.text);
        if first.name != second.name && is_shared {
            return world.compared(&attribute.of(&first.name), &attribute.of(&second.name));
        }
        world.test(&self.value())
    }

    /// A value of a match or of a group.
    fn value(&self) -> Reading {
        let (world, dice) = (self.world, &self.world.dice);
        let (owner, step) = (self.owner(), dice.pick(&self.kept));
        let owned = dice.pick(&owner.attributes).of(&owner.name);
        let bare = world.reading(&step.lead, &step.zones);
        let plain = |text: String| Reading::new(text, Sort::Plain);
        if let Some(value) = self.fleet_value().filter(|_| dice.percent(50)) {
            return if dice.percent(25) { self.folded(value) } else { value };
        }
        match dice.below(16) {
            _ if !step.partners.is_empty() && dice.percent(50) => {
                let reading = world.partner_reading(&step.lead, &dice.pick(&step.partners));
                if dice.percent(50) { self.folded(reading) } else { reading }
            }
            0 => plain("count()".into()),
            1 | 2 => plain(format!("count({})", owner.name)),
            3 => plain(format!("count(distinct {})", dice.pick(&Vec::from_iter(self.subjects())))),
            4 => plain(format!("count(distinct {})", owned.text)),
            5 => Reading::new("duration", Sort::Duration),
            6 => self.folded(Reading::new("duration", Sort::Duration)),
            7 if !step.zones.is_empty() => {
                let limit = Reading::new("limit", Sort::Load).of(dice.pick(&step.zones));
                if dice.percent(50) { self.folded(limit) } else { limit }
            }
            8 if world.has_points() || world.has_cells() => {
                Reading::new(format!("({})", world.place_test(&step.zones)), Sort::Truth)
            }
            9 => bare,
            10 | 11 => self.folded(bare),
            12 | 13 => self.folded(owned),
            _ => owned,
        }
    }

    fn folded(&self, reading: Reading) -> Reading {
        let folds = ["first", "last", "min", "max", "sum", "avg"];
        let fitting = match reading.sort {
            sort if sort.is_numeric() => 6,
            Sort::Instant => 4,
            _ => 2,
        };
        reading.inside(self.world.dice.pick(&folds[..fitting]))
    }
}
