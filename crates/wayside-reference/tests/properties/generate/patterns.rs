//! What follows `when`, and a record of the names that it uses.

use std::collections::BTreeSet;

use wayside_model::time::TimeRelation;

use super::conditions::{Habit, Sight};
use super::values::Owner;
use super::world::World;

/// No longer than the shortest `forget`.
const WITHIN: [i64; 7] = [0, 1, 2, 3, 5, 8, 8];

/// A step that is not under a `no`.
#[derive(Clone)]
pub struct Kept {
    pub lead: Owner,
    pub zones: Vec<&'static str>,
    pub partners: Vec<Owner>,
    pub is_run: bool,
    pub is_episode: bool,
}

pub struct Draft<'a> {
    pub world: &'a World,
    /// The variables that a step may take.
    pub leads: Vec<Owner>,
    pub zones: Vec<&'static str>,
    pub habit: Option<Habit>,
    /// In percent, that a step takes another agent as its partner.
    pub partner_chance: i64,
    pub used: BTreeSet<String>,
    pub kept: Vec<Kept>,
    pub labels: Vec<Owner>,
}

impl Draft<'_> {
    /// A pattern of about `size` steps.
    pub fn pattern(&mut self, size: usize) -> String {
        match self.world.dice.below(10) {
            _ if size == 1 => self.step(None),
            0..=5 => self.sequence(size),
            _ => self.chain(size),
        }
    }

    /// It can read the labels from `first_label` on.
    fn step(&mut self, first_label: Option<usize>) -> String {
        let (world, dice) = (self.world, &self.world.dice);
        let is_run = dice.percent(if self.habit == Some(Habit::Lenient) { 40 } else { 20 });
        let lead = dice.pick(
            &self.leads
                [..if self.partner_chance > 0 && dice.percent(60) { 1 } else { self.leads.len() }],
        );
        let others = self.leads.iter().filter(|it| it.name != lead.name);
        let partners: Vec<_> =
            others.filter(|_| dice.percent(self.partner_chance)).cloned().collect();
        let zones: Vec<_> = self.zones.iter().copied().filter(|_| dice.percent(70)).collect();
        let labels = first_label.filter(|_| !is_run).map_or(&[][..], |it| &self.labels[it..]);
        let sight = Sight { lead: &lead, zones: &zones, partners: &partners, labels };
        let condition = world.condition(sight, self.habit);
        let event = format!("{}({condition})", lead.name);
        self.used.extend(zones.iter().map(|zone| zone.to_string()).chain([lead.name.clone()]));
        self.used.extend(partners.iter().map(|it| it.name.clone()));
        let form = dice.below(3);
        self.kept.push(Kept { lead, zones, partners, is_run, is_episode: is_run && form < 2 });
        let run = match form {
            _ if !is_run => return event,
            0 => format!("episode {event}"),
            1 => format!("episode {event} for {}", world.ticks(&[1, 2, 3])),
            _ => format!("{event} for {}", world.ticks(&[0, 1, 2, 3])),
        };
        run + &dice.maybe(40, || format!(" allowing {}", world.ticks(&WITHIN)))
    }

    fn part(&mut self, size: usize, first_label: Option<usize>) -> String {
        if size == 1 { self.step(first_label) } else { format!("({})", self.pattern(size)) }
    }

    /// Splits `size` among two parts or more.
    fn shares(&self, size: usize) -> Vec<usize> {
        let dice = &self.world.dice;
        let mut shares = vec![1, 1];
        for _ in 2..size {
            let index = dice.below(shares.len());
            if dice.percent(50) { shares.push(1) } else { shares[index] += 1 }
        }
        shares
    }

    fn labelled(&mut self, part: String, first_step: usize) -> String {
        if !self.world.dice.percent(if self.partner_chance > 0 { 70 } else { 35 }) {
            return part;
        }
        let name = format!("p{}", self.labels.len());
        self.labels.push(Owner { name: name.clone(), ..self.kept[first_step].lead.clone() });
        format!("{name}: {part}")
    }

    fn sequence(&mut self, size: usize) -> String {
        let dice = &self.world.dice;
        let first_label = self.labels.len();
        let mut parts = Vec::new();
        for share in self.shares(size) {
            let (steps, labels) = (self.kept.len(), self.labels.len());
            let part = self.part(share, Some(first_label));
            if !parts.is_empty() && dice.percent(30) {
                self.kept.truncate(steps);
                self.labels.truncate(labels);
                parts.push(format!("no {part}"));
            } else {
                let times = dice.maybe(if size < 4 { 10 } else { 0 }, || " 2 times".into());
                parts.push(self.labelled(part, steps) + &times);
            }
        }
        format!("{} within {}", parts.join(" then "), self.world.ticks(&WITHIN))
    }

    fn chain(&mut self, size: usize) -> String {
        let (world, dice) = (self.world, &self.world.dice);
        let operator = match dice.below(10) {
            0..=2 => "or",
            3..=5 => dice.pick(&TimeRelation::NAMED).0,
            6 | 7 if world.has_cells() => world.place_relation(),
            6 => dice.pick(&["before", "after", "overlap"]),
            _ => "and",
        };
        let chance = match operator {
            "before" | "after" => 85,
            "or" | "equal" | "meets" | "during" | "starts" | "finishes" | "overlap" => 0,
            _ => 60,
        };
        let mut parts = Vec::new();
        for share in self.shares(size) {
            let steps = self.kept.len();
            let part = self.part(share, None);
            parts.push(self.labelled(part, steps));
        }
        let within = dice.maybe(chance, || format!(" within {}", world.ticks(&WITHIN[..5])));
        parts.join(&format!(" {operator} ")) + &within
    }
}
