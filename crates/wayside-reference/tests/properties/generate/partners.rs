//! What a condition says about another agent: the ways to tie it, and tests of it.

use wayside_geo::sector::SECTORS;

use super::conditions::Sight;
use super::values::{Owner, Reading, Sort};
use super::world::World;

impl World {
    /// Settings that say which partners are seen, and where.
    pub fn partner_settings(&self, chance: i64) -> String {
        let dice = &self.dice;
        let length =
            |name, steps| dice.maybe(chance, || format!("set {name} = {} ", self.span(steps)));
        dice.maybe(chance, || format!("set fresh = {} ", self.ticks(&[0, 1, 2, 5, 5, 30, 30])))
            + &length("range", &[3.5, 5.0, 8.0, 12.0])
            + &length("lane_width", &[0.5, 1.0, 2.0, 2.0])
            + &length("near", &[1.0, 2.0, 3.0])
            + &length("alongside", &[0.0, 1.0, 2.0])
    }

    /// Rules of one tie each. They match so often that any neighbour a search misses shows.
    pub fn traffic_rules(&self, prefix: &str) -> Vec<String> {
        let dice = &self.dice;
        let [a, b] = ["a", "b"].map(|name| Owner {
            name: name.into(),
            attributes: self.attributes(true),
            reads_input: true,
        });
        let rule = |index| {
            let tie = match dice.below(4) {
                0 => self.at_most("distance(b)", &self.span(&[1.0, 2.0, 3.0, 5.0])),
                1 => format!("sector(b) = {}", dice.pick(&SECTORS)),
                _ => self.bound(&a, &b),
            };
            let filter =
                dice.maybe(30, || format!(" and {}", self.test(&dice.pick(&b.attributes).of("b"))));
            format!(
                "rule {prefix}{index} {}each a, b when a({tie}{filter})",
                self.partner_settings(10)
            )
        };
        (0..dice.int(2..=4)).map(rule).collect()
    }

    /// The terms of a step about the partner at `index`. The first ties it.
    pub fn partner_terms(&self, sight: Sight, index: usize) -> Vec<String> {
        let tests = (0..self.dice.pick(if sight.zones.is_empty() {
            &[0, 0, 0, 1, 1, 2][..]
        } else {
            &[0, 1, 1]
        }))
            .map(|_| self.partner_test(sight, index, 1));
        [self.partner_tie(sight, index, 1)].into_iter().chain(tests).collect()
    }

    fn partner_tie(&self, sight: Sight, index: usize, depth: usize) -> String {
        let (dice, lead, partner) = (&self.dice, sight.lead, &sight.partners[index]);
        let b = &partner.name;
        match dice.below(20) {
            0..=2 if depth > 0 => {
                let branch = || {
                    let more = || format!(" and {}", self.partner_test(sight, index, 0));
                    self.partner_tie(sight, index, 0) + &dice.maybe(30, more)
                };
                format!("({})", dice.join(2..=2, " or ", branch))
            }
            _ if !sight.labels.is_empty() && dice.percent(55) => self.id_tie(sight, index),
            3..=5 if self.has_cells() => self.cell_relation(b),
            7..=15 if self.has_points() && lead.reads_input => self.bound(lead, partner),
            9.. if self.has_points() => self.at_most(
                &format!("distance({b})"),
                &self.span(&[0.0, 1.0, 2.0, 3.0, 3.0, 5.0, 5.0, 40.0]),
            ),
            9.. if self.has_cells() => self.cell_relation(b),
            _ => self.id_tie(sight, index),
        }
    }

    fn cell_relation(&self, b: &str) -> String {
        format!("loc {} {b}", self.place_relation())
    }

    fn id_tie(&self, sight: Sight, index: usize) -> String {
        let (dice, b) = (&self.dice, &sight.partners[index].name);
        let id_in = |owner: &Owner| {
            let ids = owner.attributes.iter().filter(|it| it.sort == Sort::Agent);
            dice.pick(&Vec::from_iter(ids)).clone()
        };
        let id = match dice.below(8) {
            0..=4 if !sight.labels.is_empty() => {
                let label = dice.pick(sight.labels);
                // A label's own id is mostly the lead's too, and a lead is never its own partner.
                let names_its_peer = label.reads_input && dice.percent(60);
                format!(
                    "{}.{}",
                    label.name,
                    if names_its_peer { "peer".into() } else { id_in(&label).text }
                )
            }
            0..=3 if index > 0 && sight.partners[0].reads_input => {
                format!("{}.peer", sight.partners[0].name)
            }
            0..=4 if sight.lead.reads_input => dice.pick(&["peer", "peer", "prev(peer)"]).into(),
            0..=4 => id_in(sight.lead).text,
            _ => self.constant(Sort::Agent),
        };
        if dice.percent(25) { format!("{id} = {b}.id") } else { format!("{b}.id = {id}") }
    }

    fn at_most(&self, value: &str, most: &str) -> String {
        let equal = self.dice.pick(&["", "="]);
        match self.dice.percent(25) {
            true => format!("{most} >{equal} {value}"),
            false => format!("{value} <{equal} {most}"),
        }
    }

    /// A test that ties by `range`, mostly of a form that the engine makes a prefilter of.
    fn bound(&self, lead: &Owner, partner: &Owner) -> String {
        let (dice, b) = (&self.dice, &partner.name);
        let offset = || format!("{}({b})", dice.pick(&["ahead", "aside"]));
        let signed = || self.span(&[-2.0, -1.0, 0.0, 0.0, 1.0, 2.0, 3.0]);
        let narrow =
            |value| self.at_most(&format!("abs({value}({b}))"), &self.span(&[0.0, 1.0, 2.0, 4.0]));
        let sector = || dice.pick(&SECTORS).to_string();
        match dice.below(14) {
            0 => self.at_most(&offset(), &signed()),
            1 => self.at_most(&signed(), &offset()),
            2 => narrow(dice.pick(&["ahead", "aside", "aside"])),
            3 => format!("{} and {}", narrow("ahead"), narrow("aside")),
            4 => format!(
                "ahead({b}) > 0 and ahead({b}) <= {} and {}",
                self.span(&[2.0, 5.0]),
                narrow("aside")
            ),
            5..=7 if partner.reads_input => {
                self.at_most(&format!("ttc({b})"), &self.constant(Sort::Duration))
            }
            5..=9 => format!("sector({b}) in ({})", dice.join(2..=5, ", ", sector)),
            10 => format!("sector({b}) {} {}", dice.pick(&["=", "=", "!="]), sector()),
            11 => format!("not ({})", self.bound(lead, partner)),
            _ => self.test(&self.gauge(lead, partner)),
        }
    }

    /// A measure between two agents, for an input of points.
    fn gauge(&self, lead: &Owner, partner: &Owner) -> Reading {
        use Sort::{Duration, Length, Sector, Speed};
        let all = [
            ("distance", Length),
            ("ahead", Length),
            ("aside", Length),
            ("sector", Sector),
            ("ttc", Duration),
            ("closing", Speed),
        ];
        let known = match (lead.reads_input, partner.reads_input) {
            (false, _) => 1,
            (true, false) => 4,
            (true, true) => 6,
        };
        let (function, sort) = self.dice.pick(&all[..known]);
        Reading::new(partner.name.as_str(), sort).inside(function)
    }

    /// Something that a condition or an aggregate can read about a partner.
    pub fn partner_reading(&self, lead: &Owner, partner: &Owner) -> Reading {
        match self.has_points() && self.dice.percent(50) {
            true => self.gauge(lead, partner),
            false => self.dice.pick(&partner.attributes).of(&partner.name),
        }
    }

    fn partner_test(&self, sight: Sight, index: usize, depth: usize) -> String {
        let (dice, lead, partner) = (&self.dice, sight.lead, &sight.partners[index]);
        let (b, theirs) = (&partner.name, dice.pick(&partner.attributes));
        let other = dice
            .pick(&[&sight.partners[..index], sight.labels, std::slice::from_ref(lead)].concat());
        let inner = || self.partner_test(sight, index, 0);
        let can_share_a_zone = self.has_points() && !sight.zones.is_empty();
        match dice.below(16) {
            _ if can_share_a_zone && dice.percent(60) => {
                format!("{b}.loc in {}", dice.pick(sight.zones))
            }
            0 if depth > 0 => format!("({} or {})", inner(), inner()),
            1 if depth > 0 => format!("({} or {})", inner(), self.test(&self.reading(lead, &[]))),
            2..=4 if other.attributes.iter().any(|it| it.text == theirs.text) => {
                self.compared(&theirs.of(b), &theirs.of(&other.name))
            }
            5 if self.has_points() => {
                format!("{b}.loc {} {}", dice.pick(&["in", "in", "enters"]), self.area(&[]))
            }
            6 if self.has_cells() => format!("{b}.loc {} C0", self.place_relation()),
            7 if self.has_cells() => self.cell_relation(b),
            8 => format!("{b}.time overlap {}", self.periods()),
            9..=11 if self.has_points() && lead.reads_input => self.bound(lead, partner),
            12 | 13 => self.test(&self.partner_reading(lead, partner)),
            _ => self.test(&theirs.of(b)),
        }
    }
}
