//! Each agent's events in order, and the ways to look back from one of them.

use std::collections::BTreeMap;

use wayside_geo::space::Space;
use wayside_lang::program::Rule;
use wayside_lang::term::Var;
use wayside_model::Text;
use wayside_model::event::Event;
use wayside_model::location::Point;
use wayside_model::matches::{Match, Turn};
use wayside_model::time::{Duration, Time};

pub struct Report {
    pub event: Event,
    pub turn: Turn,
    /// It is an earlier rule's match, which has no motion.
    pub is_match: bool,
}

/// The events of the input or of one rule, by agent.
pub struct Tracks(BTreeMap<Text, Vec<Report>>);

impl Tracks {
    pub fn new(in_order: impl IntoIterator<Item = Report>) -> Tracks {
        let mut tracks: BTreeMap<Text, Vec<Report>> = BTreeMap::new();
        for report in in_order {
            tracks.entry(report.event.id.clone()).or_default().push(report);
        }
        Tracks(tracks)
    }

    /// A rule's matches, in line order, as events for later rules.
    pub fn of_matches(rule: &Rule, matches: &[Match]) -> Tracks {
        let instants = matches.chunk_by(|a, b| a.at == b.at);
        Tracks::new(instants.flat_map(|lines| lines.iter().zip(0..)).map(|(found, line)| Report {
            event: as_event(rule, found),
            turn: Turn::of_match(found.at, found.rule, line),
            is_match: true,
        }))
    }

    pub fn of(&self, id: &Text) -> Option<&[Report]> {
        self.0.get(id).map(Vec::as_slice)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Text, &[Report])> {
        self.0.iter().map(|(id, track)| (id, track.as_slice()))
    }
}

fn as_event(rule: &Rule, found: &Match) -> Event {
    let id = found.binding.iter().flatten().next().cloned().unwrap_or(rule.name.as_str().into());
    let subjects = found.binding.iter().take(rule.variables.len()).cloned();
    let values = found.values.iter().map(|value| value.as_ref().to_text());
    let texts = subjects.chain(values).map(Option::unwrap_or_default);
    Event {
        location: found.location.clone(),
        fields: rule.field_names().into_iter().map(Text::from).zip(texts).collect(),
        ..Event::new(id, found.stamp)
    }
}

/// One event with its agent's past, as a step's settings see it.
#[derive(Clone, Copy)]
pub struct Sighting<'a> {
    pub track: &'a [Report],
    pub index: usize,
    pub max_gap: Duration,
    pub forget: Duration,
    pub space: Space,
    /// Those of all the agents of the lead's source.
    pub peers: &'a Tracks,
    /// Where each partner's events are.
    pub partners: &'a BTreeMap<Var, &'a Tracks>,
}

impl<'a> Sighting<'a> {
    pub fn event(self) -> &'a Event {
        &self.track[self.index].event
    }

    pub fn turn(self) -> Turn {
        self.track[self.index].turn
    }

    /// When it takes effect.
    pub fn time(self) -> Time {
        self.turn().time
    }

    pub fn point(self) -> Option<Point> {
        self.event().location.point()
    }

    /// The agent's earlier events, the latest first.
    fn earlier(self) -> impl Iterator<Item = Sighting<'a>> {
        (0..self.index).rev().map(move |index| Sighting { index, ..self })
    }

    pub fn linked_previous(self) -> Option<Sighting<'a>> {
        self.earlier().next().filter(|previous| self.time() - previous.time() <= self.max_gap)
    }

    pub fn linked_next(self) -> Option<Sighting<'a>> {
        let next = Sighting { index: self.index + 1, ..self };
        (next.index < self.track.len() && next.linked_previous().is_some()).then_some(next)
    }

    /// This event and the earlier ones of its linked series, the latest first.
    pub fn series(self) -> impl Iterator<Item = Sighting<'a>> {
        std::iter::successors(Some(self), |it| it.linked_previous())
    }

    /// The latest event of its linked series that is at least this much older.
    pub fn ago(self, age: Duration) -> Option<Sighting<'a>> {
        self.series().find(|then| self.time() - then.time() >= age)
    }

    /// The time since the agent's previous event, linked or not, unless that is forgotten.
    pub fn silence(self) -> Option<Duration> {
        let silence = self.time() - self.earlier().next()?.time();
        (silence <= self.forget).then_some(silence)
    }

    /// The last earlier event with a point, linked or not, unless it is forgotten.
    pub fn last_located(self) -> Option<Sighting<'a>> {
        let last = self.earlier().find(|it| it.point().is_some());
        last.filter(|last| self.time() - last.time() <= self.forget)
    }
}
